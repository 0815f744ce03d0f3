"""`slabtrace ARGUMENTS`, in which a frame of a slab named "poison..." kills the process."""

import os
import runpy
import signal

from slabtrace_stream.pipeline import pipeline

POISON = "poison"


def _score_or_die(score_photo):
    def score(model, store, fact, photo):
        if photo.slab.startswith(POISON):
            os.kill(os.getpid(), signal.SIGKILL)
        score_photo(model, store, fact, photo)

    return score


if __name__ == "__main__":
    pipeline.score_photo = _score_or_die(pipeline.score_photo)
    runpy.run_module("slabtrace_app", run_name="__main__")
