"""On a PyTorch that lacks one of its private names, only what needs that name is skipped."""

from support import PROGRAMS, QUICK_WHOLE, report

REMOVAL = """
import torch._dynamo, torch._inductor

del torch._dynamo.convert_frame.get_and_maybe_log_recompilation_reasons
del torch._inductor.aoti_compile_and_package
del torch._C._get_sdp_priority_order
"""
MISSPELT = "import torch\ndef compile(module, inputs):\n    return torch._inductor.no_such_name\n"


def test_the_rest_works(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(REMOVAL)
    (tmp_path / "mine.py").write_text(MISSPELT)
    specs = f"eager,aoti,compile:backend=eager,mine={tmp_path}/mine.py:compile"
    arguments = f"{PROGRAMS}:small", "--specs", specs, *QUICK_WHOLE
    done = report(tmp_path / "out", *arguments, PYTHONPATH=tmp_path)

    reason = done.one(spec="aoti", phase="forward", status="skipped")["reason"]
    assert "fxbench needs torch._inductor.aoti_compile_and_package for this" in reason
    assert "1 graph; its graph breaks and recompilations are skipped: fxbench needs" in done.text
    assert "0 graph breaks" not in done.text
    for table in ("results", "runs"):
        rows = done.rows(table, spec="compile-eager")
        assert {(row["status"], row["checked"]) for row in rows} == {("ok", "fully")}
    assert "no_such_name" in done.one(spec="mine", phase="forward", status="failed")["reason"]
