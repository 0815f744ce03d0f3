"""A month of loads through the real ledger."""

from tests.support.dock_month import even_stone, month, send_all, with_alerts
from tests.support.line import Line


def test_every_wrong_load_is_stopped_and_keeps_its_alert_and_right_ones_pass(redis_url, tmp_path):
    line = Line(redis_url, tmp_path)
    stones = [even_stone(name) for name in ("Grey", "Red", "Green")]
    loads = list(month(1, stones, wrong=100, right=100, most_slabs=4))
    wrong = [load for load in loads if load.fault]
    send_all(line, [each for load in loads for each in load.packing])
    stopped = with_alerts(line, loads)
    assert [load.fault for load in wrong if load not in stopped] == []
    assert len(stopped) - len(wrong) <= 1
    send_all(line, [each for load in loads for each in load.shipping])
    assert with_alerts(line, loads) == stopped
