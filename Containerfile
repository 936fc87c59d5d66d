# The controller's image. The build takes 8 GB of memory.
FROM rust:1.95-trixie AS build
WORKDIR /src
COPY . .
RUN cargo build --release --locked -p clusterwright

FROM debian:trixie-slim
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /src/target/release/clusterwright /usr/local/bin/
USER 65532:65532
ENTRYPOINT ["clusterwright"]
CMD ["controller", "--metrics-addr=:8080"]
