import logging
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from intent_model.runtime.server.admission import Limits
from tests.runtime.server.serving import FakePredictor, running, wait_until


def send_while_the_model_is_busy(client, predictor, bodies, meanwhile=lambda: None):
    with ThreadPoolExecutor(len(bodies) + 1) as pool:
        pool.submit(client.post, "/predict", json={"text": "hold"})
        assert predictor.holding.wait(30)
        pending = [pool.submit(client.post, "/predict", json=body) for body in bodies]
        queued = sum(len(body["texts"]) for body in bodies)
        wait_until(lambda: f"intent_model_queued_texts {queued}.0" in client.get("/metrics").text)
        meanwhile()
        predictor.released.set()
        return [future.result() for future in pending]


def test_fifty_clients_share_one_batch_and_each_gets_its_own_answer():
    depths = [1, 3, None]
    bodies = [{"texts": [f"track parcel {n}", f"pay {n}"][: 1 + n % 2], "top_k": depths[n % 3]} for n in range(50)]
    predictor = FakePredictor()
    with running(predictor) as client:
        responses = send_while_the_model_is_busy(client, predictor, bodies)
    assert list(map(len, predictor.batches)) == [1, 75]
    for body, response in zip(bodies, responses, strict=True):
        alone = [predictor.predict(text, body["top_k"]).to_dict() | {"model_version": "v1"} for text in body["texts"]]
        assert response.json()["predictions"] == alone


def test_no_request_is_lost_under_sustained_load(client):
    texts = [f"track parcel {n}" for n in range(400)]
    with ThreadPoolExecutor(50) as pool:
        assert list(pool.map(lambda text: client.post("/predict", json={"text": text}).json()["text"], texts)) == texts


def test_a_long_queue_runs_as_several_batches():
    predictor = FakePredictor()
    with running(predictor) as client:
        send_while_the_model_is_busy(client, predictor, [{"texts": ["pay"] * 64}] * 3)
    assert list(map(len, predictor.batches)) == [1, 128, 64]


def test_a_short_request_is_in_the_next_batch_and_a_long_one_is_still_answered_in_order():
    predictor, long_texts = FakePredictor(), [f"track {n} " + "x" * 4000 for n in range(200)]
    bodies = [{"texts": long_texts}, {"texts": ["greet"]}]
    with running(predictor) as client:
        long, _ = send_while_the_model_is_busy(client, predictor, bodies)
    assert "greet" in predictor.batches[1]
    assert max(map(len, predictor.batches)) <= 5
    assert [prediction["text"] for prediction in long.json()["predictions"]] == long_texts


def test_long_requests_fill_only_their_own_part_of_the_queue():
    predictor, long = FakePredictor(), {"texts": ["x" * 4000] * 2}
    with running(predictor, limits=Limits(queued_texts=50)) as client:

        def is_refused():
            assert client.post("/predict", json=long).status_code == 503

        responses = send_while_the_model_is_busy(client, predictor, [long, {"texts": ["greet"]}], is_refused)
    assert [response.status_code for response in responses] == [200, 200]


def test_the_job_of_a_client_that_has_gone_is_dropped():
    predictor = FakePredictor()
    with running(predictor) as client:

        def ask_and_leave():
            with socket.create_connection(("127.0.0.1", client.base_url.port)) as connection:
                connection.sendall(b"POST /model/parse HTTP/1.1\r\nHost: localhost\r\nContent-Length: 16\r\n\r\n")
                connection.sendall(b'{"text": "gone"}')
                wait_until(lambda: "queued_texts 2.0" in client.get("/metrics").text)
            wait_until(lambda: "queued_texts 1.0" in client.get("/metrics").text)

        send_while_the_model_is_busy(client, predictor, [{"texts": ["pay"]}], ask_and_leave)
    assert predictor.batches == [["hold"], ["pay"]]


@pytest.mark.parametrize("log_texts", [False, True])
def test_a_model_failure_fails_only_its_own_request(caplog, log_texts):
    caplog.set_level(logging.INFO, "intent_model.server")
    predictor = FakePredictor()
    bodies = [{"texts": [text]} for text in ("pay\nforged line", "crash on private words", "ship")]
    with running(predictor, log_texts=log_texts) as client:
        responses = send_while_the_model_is_busy(client, predictor, bodies)
    assert [response.status_code for response in responses] == [200, 500, 200]
    assert "private" not in responses[1].text
    assert "The model failed: PanicException" in caplog.text
    assert ("private words" in caplog.text) == (r"pay\nforged line" in caplog.text) == log_texts
    assert "\nforged" not in caplog.text


def test_a_full_queue_is_refused_and_recovers():
    predictor = FakePredictor()
    with running(predictor, limits=Limits(queued_texts=2)) as client:

        def is_refused():
            response = client.post("/predict", json={"text": "pay"})
            assert (response.status_code, response.headers["retry-after"]) == (503, "1")

        send_while_the_model_is_busy(client, predictor, [{"texts": ["pay", "boiler"]}], is_refused)
        assert client.post("/predict", json={"text": "pay"}).status_code == 200
        lines = client.get("/metrics").text.splitlines()
    assert 'intent_model_requests_total{route="/predict",status="503"} 1.0' in lines
    assert 'intent_model_predictions_total{intent="pay",out_of_scope="false"} 2.0' in lines
