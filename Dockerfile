# This image has not been built or run. See docs/guides/install.md.
FROM golang:1.26-bookworm AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION
RUN make release licenses DIST=/out VERSION="${VERSION:-$(scripts/dist-version)}"

# The same Debian as above, since the binary links to its C and C++ libraries.
FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates libstdc++6 tzdata \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --create-home --home-dir /var/lib/flightgate --shell /usr/sbin/nologin flightgate
COPY --from=build /out/flightgate /usr/local/bin/flightgate
COPY --from=build /out/licenses /usr/share/doc/flightgate/licenses

USER 10001:10001
ENV XDG_STATE_HOME=/var/lib
WORKDIR /var/lib/flightgate
VOLUME /var/lib/flightgate
EXPOSE 32010 32011
HEALTHCHECK --interval=15s --timeout=5s --start-period=30s CMD ["flightgate", "health"]
ENTRYPOINT ["flightgate"]
CMD ["serve", "--config", "/etc/flightgate/flightgate.yaml", "--listen", ":32010", "--http", ":32011"]
