FROM python:3.14-slim
RUN apt-get update && apt-get install -y --no-install-recommends libgomp1 \
    && rm -rf /var/lib/apt/lists/*
COPY . /source
RUN pip install --no-cache-dir "/source[serve]"
ENV RECSYS_CACHE_DIR=/data/cache NUMBA_CACHE_DIR=/data/cache/kernels
WORKDIR /data
USER 1000
EXPOSE 8000
ENTRYPOINT ["recsys"]
CMD ["serve", "--model", "model.npz", "--events", "events.sqlite", "--host", "0.0.0.0"]
