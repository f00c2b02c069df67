import asyncio
from concurrent.futures import ThreadPoolExecutor

from hf_hiergnn.serving.batcher import Batcher
from hf_hiergnn.serving.monitoring import Monitor


def test_equal_options_share_a_batch_and_an_abandoned_text_is_dropped():
    batches = []

    def summarize(texts, on_error, mark):
        batches.append(texts)
        return [{"summary_text": text + mark} for text in texts]

    async def scenario():
        batcher = Batcher(summarize, ThreadPoolExecutor(1), 3, 9, Monitor())
        answers = [
            batcher.submit([text], {"mark": mark})
            for text, mark in zip("abcdef", "!?!!!!", strict=True)
        ]
        answers.pop(2).cancel()
        worker = asyncio.create_task(batcher.run())
        found = await asyncio.gather(*answers)
        worker.cancel()
        return [result["summary_text"] for [[result]] in found]

    assert asyncio.run(scenario()) == ["a!", "b?", "d!", "e!", "f!"]
    assert batches == [["a", "d", "e"], ["b"], ["f"]]
