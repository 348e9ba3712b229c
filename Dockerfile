FROM python:3.14-slim-bookworm

# git is for `sync`, and the PostgreSQL client for `backup` and `restore`. Bookworm's is version 15, as in compose.yaml.
RUN apt-get update \
    && apt-get install -y --no-install-recommends git postgresql-client \
    && rm -rf /var/lib/apt/lists/*
COPY . /src
RUN pip install --no-cache-dir --constraint /src/requirements.txt /src \
    && useradd --create-home kernelindex

USER kernelindex
WORKDIR /home/kernelindex
EXPOSE 8000
ENTRYPOINT ["kernelindex"]
CMD ["serve", "--only", "web", "--host", "0.0.0.0"]
