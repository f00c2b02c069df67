# Runs `hiergnn serve` on the model in /repository, where Inference Endpoints mounts it.
# It starts only with HIERGNN_TOKEN set, or with the arguments `--model /repository --no-token`.
FROM python:3.12-slim

# The plain build of torch brings CUDA. For a smaller image that runs on CPUs alone, set
# PIP_EXTRA_INDEX_URL to PyTorch's CPU index.
ARG PIP_EXTRA_INDEX_URL
RUN pip install --no-cache-dir torch==2.13.0

COPY pyproject.toml README.md LICENSE /package/
COPY src /package/src
RUN pip install --no-cache-dir "/package[serve]" && useradd --create-home --uid 1000 hiergnn

USER 1000
ENV HOME=/home/hiergnn
EXPOSE 8000
ENTRYPOINT ["hiergnn", "serve", "--host", "0.0.0.0", "--port", "8000"]
CMD ["--model", "/repository"]
