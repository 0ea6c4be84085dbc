"""Configs that only load a file."""

import numpy as np


def field(size, source, rest=""):
    return (
        f"grid = {{ size = {list(size)}; }}; time = {{ steps = 0; }};\n"
        f"fields = {{ u = {{ initial = {{ {source} }}; }}; }}; {rest}"
    )


def array(size, source):
    """Shows an array of that size, without telling cusim the size: it filters one cell of 1."""
    centre = " && ".join(f"i{axis} == {n // 2}" for axis, n in zip("xyz", size))
    return (
        f"grid = {{ size = {list(size)}; }}; time = {{ steps = 1; }};\n"
        f'arrays = {{ w = {{ {source} }}; }}; fields = {{ u = {{ initial = "{centre}"; }}; }};\n'
        'boundary = "zero"; update = "u = convolve(u, w)";'
    )


def load(cusim, size, name, more="", into=field, **how):
    config = into(size, f'file = "{name}"; {more}')
    return cusim.run(config, "--backend", "reference", "--force", **how)["u"][-1]


def load_with_gaps(cusim, size, name, more=""):
    config = field(size, f'file = "{name}"; {more}', "diagnostics = { allow_nonfinite = true; };")
    return cusim.run(config, "--backend", "reference", "--force")["u"][-1]


def refusal(cusim, size, name, more="", into=field):
    (cusim.folder / "model.h5").unlink(missing_ok=True)
    config = cusim.write("model.cfg", into(size, f'file = "{name}"; {more}'))
    message = cusim("run", config, "--backend", "reference", code=2).stderr
    assert name in message and not (cusim.folder / "model.h5").exists()
    return message


def counting(*shape):
    """An array whose cells all differ."""
    return 0.5 + np.arange(np.prod(shape)).reshape(shape)
