import pytest

from tests.support.line import Line
from tests.yard.audit import run


@pytest.mark.parametrize("seed", range(2))
def test_records_stock_and_exports_agree_with_a_plain_model(redis_url, tmp_path, seed):
    yard = run(Line(redis_url, tmp_path), seed, steps=600, audits=3)
    assert yard.mis_scans
    assert any(yard.shipments.values())
