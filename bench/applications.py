"""Production models, as their users write them in apps/, and variations of them."""

from __future__ import annotations

from problem import Case, Model, in_group, vary

# Name, title, bits, dimensions, the side on a GPU, and the side and steps on a CPU.
ROWS = [
    ("acoustic3d", "Acoustic shot, order 8", 32, 3, 512, 256, 96),
    ("elastic3d", "Elastic shot, order 4", 32, 3, 512, 256, 96),
    ("tti3d", "TTI shot, order 8", 32, 3, 512, 256, 96),
    ("elastic2d", "Elastic shot in 2D", 32, 2, 8192, 2048, 120),
    ("maxwell3d", "FDTD", 32, 3, 512, 256, 96),
    ("maxwell3d_cpml", "FDTD with a CPML", 32, 3, 512, 256, 96),
    ("maxwell2d", "FDTD in 2D", 32, 2, 8192, 2048, 480),
    ("lbm3d", "Lattice Boltzmann, D3Q19", 32, 3, 256, 256, 12),
    ("lbm2d", "Lattice Boltzmann, D2Q9", 32, 2, 4096, 2048, 120),
    ("tgv3d", "Compressible flow, RK4", 64, 3, 256, 96, 12),
    ("mhd3d", "MHD, RK3", 64, 3, 256, 96, 12),
    ("weno2d", "Euler, WENO5 and RK3", 64, 2, 4096, 768, 12),
]

SEISMIC = {"acoustic3d": "acoustic", "elastic3d": "elastic", "tti3d": "tti"}

GPU_RATES = {  # see cases.py
    "acoustic3d": 135,
    "elastic3d": 24,
    "tti3d": 48,
    "elastic2d": 155,
    "maxwell3d": 130,
    "maxwell3d_cpml": 70,
    "maxwell2d": 1170,
    "lbm3d": 28,
    "lbm2d": 155,
    "tgv3d": 2.7,
    "mhd3d": 2.4,
    "weno2d": 4.1,
    "maxwell3d_f64": 60,
    "tgv3d_f32": 6.5,
}


def update(*statements: str) -> str:
    return "update=(" + ", ".join(f'"{statement}"' for statement in statements) + ")"


# Each field's next value, and for E the cells at which it changes.
YEE_H = {
    "Hx": "Hx - k*((Ez[0, 1] - Ez) - (Ey[0, 0, 1] - Ey))",
    "Hy": "Hy - k*((Ex[0, 0, 1] - Ex) - (Ez[1] - Ez))",
    "Hz": "Hz - k*((Ey[1] - Ey) - (Ex[0, 1] - Ex))",
}
YEE_E = {
    "Ex": ("Ex + ie*k*((Hz - Hz[0, -1]) - (Hy - Hy[0, 0, -1]))", "iny && inz && ix < nx - 1"),
    "Ey": ("Ey + ie*k*((Hx - Hx[0, 0, -1]) - (Hz - Hz[-1]))", "inx && inz && iy < ny - 1"),
    "Ez": ("Ez + ie*(k*((Hy - Hy[-1]) - (Hx - Hx[0, -1])) - source)", "inx && iny && iz < nz - 1"),
}
MAXWELL_SPLIT = update(
    *(f"{name} = {value}" for name, value in YEE_H.items()),
    *(f"{name} = {value} where {inside}" for name, (value, inside) in YEE_E.items()),
)
MAXWELL_JOINED = update(
    "Hx, Hy, Hz = " + ", ".join(YEE_H.values()),
    "Ex, Ey, Ez = "
    + ", ".join(f"{inside} ? {value} : {name}" for name, (value, inside) in YEE_E.items()),
)

ELASTIC_SPLIT = update(
    *(
        f"{name} = g*({name} + dt/2*(buo + buo[{offset}]) * ("
        + " + ".join(f"correlate({term})" for term in terms)
        + "))"
        for name, offset, *terms in [
            ("vx", "1", "sxx, Xf", "sxy, Yb", "sxz, Zb"),
            ("vy", "0, 1", "sxy, Xb", "syy, Yf", "syz, Zb"),
            ("vz", "0, 0, 1", "sxz, Xb", "syz, Yb", "szz, Zf"),
        ]
    ),
    *(f"s{axes} = g*(s{axes} + dt*(bulk + 2*mu*e{axes}))" for axes in ("xx", "yy", "zz")),
    *(
        f"{name} = g*({name} + dt/4*(mu + {others}) * (correlate({first}) + correlate({second})))"
        for name, others, first, second in [
            ("sxy", "mu[1] + mu[0, 1] + mu[1, 1]", "vx, Yf", "vy, Xf"),
            ("sxz", "mu[1] + mu[0, 0, 1] + mu[1, 0, 1]", "vx, Zf", "vz, Xf"),
            ("syz", "mu[0, 1] + mu[0, 0, 1] + mu[0, 1, 1]", "vy, Zf", "vz, Yf"),
        ]
    ),
)

# --set adds no single field, so the config's are repeated here, with gp and gq.
TTI_STORED = (
    """fields={ p = { }; q = { }; p_old = { }; q_old = { }; gp = { }; gq = { };
  c2 = { initial = "(vp*dt)^2"; };
  eps = { initial = "1 + 2*0.24*aniso"; }; del = { initial = "sqrt(1 + 2*0.10*aniso)"; };
  ax = { initial = "sin(theta) * cos(phi)"; }; ay = { initial = "sin(theta) * sin(phi)"; };
  az = { initial = "cos(theta)"; };
  damp = { initial = "dt * 1.5*log(1000) * vp / (nb*dx) * (px^2 + py^2 + pz^2) / 2"; }; }""",
    'definitions.Hz="ddx(ax*gq, 4) + ddy(ay*gq, 4) + ddz(az*gq, 4)"',
    'definitions.H0="laplacian(p, 8) - (ddx(ax*gp, 4) + ddy(ay*gp, 4) + ddz(az*gp, 4))"',
    update(
        "gp, gq = Gp, Gq",
        "p, q, p_old, q_old = "
        "(2*p - (1 - damp)*p_old + c2*(eps*H0 + del*Hz + source)) / (1 + damp), "
        "(2*q - (1 - damp)*q_old + c2*(del*H0 + Hz + source)) / (1 + damp), p, q",
    ),
)


def odd_size(case: Case) -> Case:
    shape = tuple(size - less for size, less in zip(case.shape, (3, 9, 5)))
    return vary(case, "odd", "An odd size", shape=shape)


def in_precision(case: Case, bits: int) -> Case:
    precision = f"float{bits}"
    return vary(case, f"f{bits}", f"In {precision}", f"precision={precision}", precision=precision)


def variations(plain: dict[str, Case]) -> list[Case]:
    maxwell, elastic, tti = plain["maxwell3d"], plain["elastic3d"], plain["tti3d"]
    channel = ["boundary.z=no_flux", "fields.uz.boundary={ z = { value = 0; }; }"]
    return [
        odd_size(plain["maxwell3d_cpml"]),
        odd_size(plain["tgv3d"]),
        odd_size(plain["mhd3d"]),
        vary(plain["mhd3d"], "walls", "Free-slip walls in z", *channel),
        vary(
            plain["lbm3d"],
            "walls",
            "Open sides in y and z",
            'boundary={ all = "nearest"; x = "periodic"; }',
        ),
        in_precision(maxwell, 64),
        in_precision(plain["tgv3d"], 32),
        vary(maxwell, "split", "A statement for each field", MAXWELL_SPLIT),
        vary(maxwell, "joined", "One statement for H and one for E", MAXWELL_JOINED),
        vary(elastic, "split", "A statement for each field", ELASTIC_SPLIT),
        vary(tti, "stored", "Inner derivatives stored by hand", *TTI_STORED),
    ]


def cases_for(gpu: bool) -> list[Case]:
    plain = {}
    for name, title, bits, dimensions, gpu_side, cpu_side, steps in ROWS:
        model = Model(f"apps/{name}", application=True, seismic=SEISMIC.get(name))
        shape, precision = (gpu_side if gpu else cpu_side,) * dimensions, f"float{bits}"
        plain[name] = Case(name, f"{title}, {precision}", model, shape, precision, steps)
    return in_group("applications", [*plain.values()]) + in_group("variations", variations(plain))
