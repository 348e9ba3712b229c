FROM python:3.14-slim-trixie

# git is for `sync`, and the PostgreSQL client for `backup` and `restore`. pg_dump refuses a server newer than itself,
# so the client has the version of compose.yaml's server. Debian's is older, so it comes from PostgreSQL's own repository.
ARG POSTGRES_VERSION=18
RUN apt-get update \
    && apt-get install -y --no-install-recommends git postgresql-common \
    && /usr/share/postgresql-common/pgdg/apt.postgresql.org.sh -y \
    && apt-get install -y --no-install-recommends postgresql-client-$POSTGRES_VERSION \
    && rm -rf /var/lib/apt/lists/*
COPY . /src
RUN pip install --no-cache-dir --constraint /src/requirements.txt /src \
    && useradd --create-home kernelindex

USER kernelindex
WORKDIR /home/kernelindex
EXPOSE 8000
ENTRYPOINT ["kernelindex"]
CMD ["serve", "--only", "web", "--host", "0.0.0.0"]
