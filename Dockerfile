FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY . .
ARG TARGETARCH VERSION
RUN --mount=type=cache,target=/go/pkg/mod --mount=type=cache,target=/root/.cache/go-build \
    CGO_ENABLED=0 GOTOOLCHAIN=auto GOARCH=$TARGETARCH go build -trimpath -o /out/ \
      -ldflags "-s -w -X github.com/berth/berth/internal/version.stamp=$VERSION" ./cmd/berth-scheduler ./cmd/berth
# koord-scheduler's Deployment names its command, which then needs no edit.
RUN ln -s berth-scheduler /out/koord-scheduler

FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /out/ /
USER 65532:65532
EXPOSE 10251 10259
ENTRYPOINT ["/berth-scheduler"]
