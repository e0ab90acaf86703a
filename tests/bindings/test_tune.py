"""Tuning a model that lives only in the session."""

import pytest
import torch

QUICK = {"rtol": 0.15, "budget": "500ms", "quiet": True}


class Slow(torch.nn.Linear):
    """It does nine products too many, unless it is told not to."""

    repeats = 10

    def forward(self, x):
        return (
            sum(
                torch.nn.functional.linear(x * (i + 1), self.weight) / (i + 1)
                for i in range(self.repeats)
            )
            / self.repeats
        )


def test_the_winner_is_applied_to_the_model(fxbench):
    model, x = Slow(256, 256), torch.randn(256, 256)
    with torch.no_grad():
        eager = model(x)
        own = {"once": "model.repeats = 1"}
        best = fxbench.tune(model, x, switches=own, only=["eager"], for_=300, **QUICK)
        assert (
            best.code == "model.repeats = 1\nmodel = torch.compile(model)" and model.repeats == 10
        )
        assert best.verified and best.ratio < 0.85 and "Fastest: once" in str(best)
        tuned = best.apply(model)
        torch.testing.assert_close(tuned(x), eager, atol=1e-4, rtol=1e-4)
    assert model.repeats == 1 and tuned is not model
    assert fxbench.Tuning(fxbench.Report.load(best.report.folder)) == best


def test_bad_input_is_refused(fxbench):
    with pytest.raises(TypeError, match=r"tune\(\) has no option 'specs'"):
        fxbench.tune("model.py:build", specs=["eager"])
    with pytest.raises(TypeError, match="takes no arguments"):
        fxbench.tune("model.py:build", "other.py:build")
    with pytest.raises(ValueError, match="there is no switch"):
        fxbench.tune("model.py:build", only=["frozen"], quiet=True)
