"""A plain FastAPI route around `pipeline`. Run it with a stock classifier's folder and a port."""

import sys
from typing import Any

import uvicorn
from fastapi import FastAPI
from pydantic import BaseModel
from transformers import pipeline


class Question(BaseModel):
    text: str


def main(stock: str, port: str) -> None:
    classify = pipeline("text-classification", stock, device="cpu", top_k=5)
    app = FastAPI()

    # With a plain `def`, FastAPI would run many calls at once, and their threads would fight for the cores.
    @app.post("/predict")
    async def predict(question: Question) -> dict[str, Any]:
        return {"text": question.text, "ranking": classify(question.text)[0]}

    uvicorn.run(app, host="127.0.0.1", port=int(port), log_level="warning")


if __name__ == "__main__":
    main(*sys.argv[1:])
