from tradewind.services.access import audit
from tradewind.store.database import StoreError


def test_a_change_that_was_made_is_answered_so_though_the_database_then_goes_away(client, monkeypatch, caplog):
    def record(*_):
        raise StoreError("The database cannot be used")

    monkeypatch.setattr(audit, "record", record)
    assert client.post("/api/v2/variables", json={"key": "colour", "value": "teal"}).status_code == 201
    assert "Left out of the audit log" in caplog.text
    assert "POST /api/v2/variables" in caplog.text
    assert "teal" not in caplog.text
