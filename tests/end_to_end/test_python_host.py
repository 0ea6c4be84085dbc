"""The library as a guest in a Python process. Each test has a process of its own."""

import os
import pty
import shutil
import subprocess
import textwrap

import pytest
from emulated import emulator
from jobs import faults

PRELUDE = """
import ctypes, os, signal, sys, threading, time
import numpy as np
import cusim

START = np.random.default_rng(0).random((300, 400))
HEAT = {"grid": {"size": [400, 300]}, "boundary": "periodic", "parameters": {"D": 0.15},
        "fields": {"u": {"initial": START}}, "equations": "du/dt = D * laplacian(u)",
        "time": {"dt": 0.5, "steps": 20}}

def heat(steps=20, settings=None, **options):
    with cusim.Simulation(HEAT, settings, **{"backend": "cpu", **options}) as sim:
        sim.step(steps)
        return sim["u"]

def interrupt_soon():
    threading.Timer(0.4, os.kill, (os.getpid(), signal.SIGINT)).start()
"""
SANITIZED = "CUSIM_SANITIZE" in os.environ


@pytest.fixture
def python(cusim):
    """Runs a script, which must print nothing."""

    def run(script, **how):
        done = cusim.python(PRELUDE + textwrap.dedent(script), **how)
        assert done.stdout + done.stderr == ""

    return run


def test_ctrl_c_stops_at_a_whole_step_and_leaves_a_checkpoint(python):
    pytest.importorskip("xarray")
    python("""
        import xarray
        with cusim.Simulation(HEAT, backend="cpu") as sim:
            try:
                interrupt_soon()
                sim.step(10**12)
            except KeyboardInterrupt:
                assert sim.steps > 0 and np.array_equal(sim["u"], heat(sim.steps))

        def interrupt_once_begun():
            while not os.path.exists("a.h5"):
                time.sleep(0.05)
            os.kill(os.getpid(), signal.SIGINT)

        try:
            threading.Thread(target=interrupt_once_begun).start()
            cusim.run(HEAT, {"time.steps": 10**9}, output="a.h5", backend="cpu")
        except KeyboardInterrupt:
            assert cusim.open("a.h5").status == "interrupted"
        steps = int(cusim.open("a.checkpoint.h5").step) + 7
        result = cusim.run(HEAT, {"time.steps": steps}, output="a.h5", backend="cpu", resume=True)
        assert np.array_equal(result.u[-1], heat(steps))
    """)


def test_a_terminal_gets_a_bar(python):
    pytest.importorskip("xarray")
    main, terminal = pty.openpty()
    python(f"""
        sys.stderr = open({os.ttyname(terminal)!r}, "w")
        sys.stderr.write = lambda text, write=sys.stderr.write: (
            write(text), "left" in text and os.kill(os.getpid(), signal.SIGINT))
        try:
            cusim.run(HEAT, {{"time.steps": 10**9}}, output="a.h5", backend="cpu")
        except KeyboardInterrupt:
            pass
    """)
    assert b"  0%, step " in os.read(main, 4096)
    os.close(main), os.close(terminal)


def test_threads_each_run_their_own_and_a_fork_can_too(python):
    pytest.importorskip("xarray")
    python("""
        from concurrent.futures import ThreadPoolExecutor
        import multiprocessing

        def both(D):
            result = cusim.run(HEAT, {"D": D}, output=f"{D}.h5", backend="cpu", threads=2)
            return result.u[-1].values, heat(20, {"D": D}, threads=2)

        values = [0.11, 0.12, 0.13, 0.14]
        with ThreadPoolExecutor(4) as pool:
            for D, pair in zip(values, list(pool.map(both, values))):
                assert (np.array(pair) == heat(20, {"D": D}, threads=1)).all()
        want = heat(500, threads=2)
        child = multiprocessing.get_context("fork").Process(
            target=lambda: os._exit(int((heat(500, threads=2) != want).any())), daemon=True)
        child.start(), child.join(60)
        assert child.exitcode == 0
    """)


def test_simulations_leave_no_mapping_file_or_thread_behind(python):
    python("""
        def census():
            maps = open("/proc/self/maps").read()
            return maps.count("cusim-kernels"), *(len(os.listdir(f"/proc/self/{name}"))
                                                  for name in ("fd", "task"))

        def once():
            sim = cusim.Simulation(HEAT, backend="cpu", threads=2)
            sim.step(50)
            view = np.from_dlpack(sim.view("u"))
            sim.set({"D": 0.2}), sim.step()
            del sim
            return view[0, 0]

        once()
        before = census()
        assert len({once() for _ in range(20)}) == 1 and census() == before
    """)


STATE = """
    libc = ctypes.CDLL(None)

    def state():
        actions = [ctypes.create_string_buffer(256) for _ in range(32)]
        for number, action in enumerate(actions):
            libc.sigaction(number, None, action)
        variables = ctypes.POINTER(ctypes.c_char_p).in_dll(libc, "environ")
        count = next(i for i in range(10**6) if not variables[i])
        restarts = [action.raw[139] & 0x10 for action in actions]
        return variables[:count], [action.raw[:8] for action in actions], restarts
"""


def test_the_environment_and_signals_stay_as_they_were(python):
    pytest.importorskip("xarray")
    script = """
    import xarray, h5py
    before = state()
    cusim.run(HEAT, output="a.h5", backend="cpu", threads=2)
    assert state() == before
    """
    python(STATE + script, env={"HDF5_USE_FILE_LOCKING": "TRUE"})


def test_nvrtc_keeps_no_signal(cusim, python):
    """It puts in handlers that exit while it compiles."""
    environment = emulator(["cuda"]) | {"CUSIM_CACHE_DIR": str(cusim.folder / "cache")}
    if "device 0" not in cusim("devices", env=environment).stdout:
        pytest.skip("needs NVRTC")
    script = """
    def interrupt_when_compiling():
        while len(os.listdir("/proc/self/task")) <= threads + 1:
            time.sleep(0.01)
        time.sleep(0.3)
        os.kill(os.getpid(), signal.SIGINT)

    threads = len(os.listdir("/proc/self/task"))
    threading.Thread(target=interrupt_when_compiling).start()
    before = state()
    try:
        try:
            cusim.Simulation(HEAT, backend="cuda")
        except cusim.MachineError:  # the emulator cannot launch real kernels
            pass
        time.sleep(60)
    except KeyboardInterrupt:
        assert state() == before, [(a, b) for a, b in zip(state(), before) if a != b]
        open("survived", "w").close()
    """
    python(STATE + script, env=environment)
    assert (cusim.folder / "survived").exists()


def test_a_locale_with_decimal_commas(cusim, python):
    pytest.importorskip("xarray")
    source = 'LC_NUMERIC\ndecimal_point ","\nthousands_sep "."\ngrouping 3\nEND LC_NUMERIC\n'
    if shutil.which("localedef"):
        command = ["localedef", "--force", "-i", cusim.write("source", source), "./comma"]
        subprocess.run(command, cwd=cusim.folder, capture_output=True, check=False)
    if not (cusim.folder / "comma/LC_NUMERIC").exists():
        pytest.skip("needs localedef and its character maps (Debian: locales)")
    script = """
        import locale
        want = heat()
        locale.setlocale(locale.LC_NUMERIC, "comma")
        assert np.array_equal(heat(20, {"D": "0.3 / 2"}), want)
        result = cusim.run(HEAT, output="a.h5", backend="cpu")
        assert np.array_equal(result.u[-1], want) and "parameters.D=0.15" in result.settings
        assert locale.format_string("%.1f", 1.5) == "1,5"
    """
    python(script, env={"LOCPATH": str(cusim.folder), "CUSIM_CACHE_DIR": "cache"})


@pytest.mark.skipif(SANITIZED, reason="the sanitizer needs all the address space")
def test_too_little_memory_is_an_exception(python):
    python("""
        import resource
        used = int(open("/proc/self/statm").read().split()[0]) * 4096
        resource.setrlimit(resource.RLIMIT_AS, (used + 2**27, resource.RLIM_INFINITY))
        try:
            heat(1, {"grid.size": [4096, 4096], "fields.u.initial": 0}, backend="reference")
        except cusim.Error as error:
            assert "memory" in str(error)
        else:
            assert False
        assert heat(1, backend="reference").shape == START.shape
    """)


def test_a_process_goes_on_after_a_write_has_failed(python):
    pytest.importorskip("xarray")
    python("""
        import resource, xarray

        def run(limit, steps):
            resource.setrlimit(resource.RLIMIT_FSIZE, (limit, resource.RLIM_INFINITY))
            try:
                settings = {"time.steps": steps}
                return cusim.run(HEAT, settings, output="a.h5", backend="reference", resume=True)
            except cusim.MachineError as error:
                assert "too large" in str(error)

        assert run(2**16, 2) is None
        assert np.array_equal(run(resource.RLIM_INFINITY, 2).u[-1], heat(2, backend="reference"))
        assert run(2**20, 3) is None
    """)


@pytest.mark.skipif(SANITIZED, reason="the sanitizer must be preloaded")
@pytest.mark.parametrize(("files", "call"), [("a.h5.tmp", 3), ("a.h5", 90)])
def test_a_full_disk_leaves_no_file_open(cusim, python, files, call):
    pytest.importorskip("xarray")
    script = """
        settings = {"grid.size": [8, 8], "fields.u.initial": 0}
        try:
            cusim.run(HEAT, settings, output="a.h5", backend="reference")
        except cusim.MachineError as error:
            assert "No space" in str(error)
        else:
            assert False
        held = [os.path.realpath(f"/proc/self/fd/{n}") for n in os.listdir("/proc/self/fd")]
        assert not [path for path in held if "a.h5" in path or "abandoned" in path], held
    """
    python(script, env=faults(files, at=call))


def test_trials_on_a_gpu_take_over_its_modules_and_memory(python):
    script = """
        small = {"grid.size": [40, 24], "fields.u.initial": START[:24, :40]}
        with cusim.Simulation(HEAT, {**small, "D": 0.1234}, backend="cuda", fuse=4) as sim:
            for number, D in enumerate([0.1357, 0.2468, 0.3579, 0.1111]):
                sim.set({"D": D}), sim.reset(), sim.step(7)
                assert np.array_equal(sim["u"], heat(7, {**small, "D": D}, backend="reference"))
                view = sim.view("u") if number == 0 else None  # keeps its engine whole
                if number == 1:  # from now on, any new module would have to be compiled
                    os.environ["CUSIM_CACHE_DIR"] = "empty"
        assert not os.path.exists("empty")
    """
    python(script, env=emulator())


def test_tensors_on_a_gpu(python):
    """Views of an emulated GPU stand in for another library's arrays."""
    script = """
        from cusim import _dlpack

        class Transposed:
            def __init__(self, view):
                self.view, self.__dlpack_device__ = view, view.__dlpack_device__
                tensor = _dlpack.borrow(view)
                tensor.strides[0], tensor.strides[1] = tensor.strides[1], tensor.strides[0]

            def __dlpack__(self, stream):
                return self.view.__dlpack__(stream=stream)

        def simulate(precision):
            config = {"grid": {"size": [9, 9]}, "precision": precision, "update": "u = 2 * u",
                      "fields": {"u": {"initial": START[:9, :9]}, "v": {}}}
            return cusim.Simulation(config, backend="cuda")

        wide, narrow = simulate("float64"), simulate("float32")
        padded, compact = wide.view("u"), wide.view("u", compact=True)
        assert padded.__dlpack_device__() == (2, 0)
        assert [_dlpack.borrow(view).strides[0] for view in (padded, compact)] == [64, 9]
        wide.step(3)
        wide["v"] = padded
        worker = threading.Thread(target=wide.step)
        worker.start(), worker.join()
        assert np.array_equal(wide["v"], START[:9, :9]) and wide["u"][0, 0] == 16 * START[0, 0]
        wide.close()
        narrow["v"] = Transposed(compact)
        assert np.array_equal(narrow["v"], START[:9, :9].T.astype("f4"))
        del padded, compact, narrow
        context = ctypes.c_void_p(1)
        assert ctypes.CDLL("libcuda.so.1").cuCtxGetCurrent(ctypes.byref(context)) == 0
        assert not context
    """
    python(script, env=emulator())
