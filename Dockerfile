# docker build -t tickshard . && docker run --rm -p 127.0.0.1:3536:3536 -v tickshard:/data tickshard
FROM rust:1.95-slim-bookworm AS build
WORKDIR /src
COPY . .
RUN cargo build --locked --release --bin tickshard --features cluster

FROM debian:bookworm-slim
COPY --from=build /src/target/release/tickshard /usr/local/bin/
RUN install -d -m 700 -o 65534 -g 65534 /data
USER 65534:65534
VOLUME /data
ENV TICKSHARD_LISTEN=0.0.0.0:3536 TICKSHARD_DATA_DIR=/data
EXPOSE 3536
ENTRYPOINT ["tickshard"]
# Opens the demo games, guests and the relay. Any arguments of your own replace it.
CMD ["--demos"]
