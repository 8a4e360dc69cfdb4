FROM rust:1-bookworm AS build
WORKDIR /project
COPY . .
RUN cargo build --release --locked --bin gateway

FROM debian:bookworm-slim
# For the keys of an OpenID Connect issuer.
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /project/target/release/gateway /usr/local/bin/gateway
# A number, so that an orchestrator can tell that it is not root.
USER 65532:65532
ENTRYPOINT ["gateway"]
