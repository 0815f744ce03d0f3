from slabtrace_stream.learning.retraining import retrain
from tests.app.web.serving import other_model
from tests.support.teaching import lot


def test_a_rollback_says_who_made_it_and_holds_until_it_is_released(line, operator, viewer):
    first = line.client.health().model
    line.use_model(other_model())
    operator.post("/api/v1/models/live", json={"version": first})
    (rollback,) = (model.rollback for model in line.client.models() if model.live)

    assert f"{rollback.by} rolled back to model {first}" in viewer.get("/models").text
    assert viewer.post("/api/v1/models/release").status_code == 403
    assert operator.post("/api/v1/models/release").json() == {"released": True}
    assert "rolled back" not in viewer.get("/models").text


def test_a_refused_candidate_says_that_it_was_refused_and_why(line, viewer):
    line.send(*lot("some", 5, ["Grey", "Red", "Stranger"]))
    outcome = retrain(line.redis, line.store)

    shown = viewer.get("/models").text
    assert f"Model {outcome.candidate} was refused: it would forget spectra of Green" in shown
    assert shown.count("Refused") == 1
