from slabtrace_models.evaluation.protocols import on_test_data
from slabtrace_models.evaluation.run import evaluate
from slabtrace_models.evaluation.summary import summarise
from tests.support import quarry


def test_the_summary_says_why_readings_were_unscored():
    training = quarry.examples(specimens=range(2), specular="SCI")
    tested = quarry.examples(specimens=[9], specular="SCE")
    result, text = summarise(evaluate(on_test_data(training, tested), ["auto"], lambda *_: None))
    assert result["unscored"] == 16
    assert "16 count as wrong: the reading is SCE, and the model was trained on SCI" in text
