# This file has not been run: see docs/installing.md.
FROM golang:1.26 AS build
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/go/pkg/mod --mount=type=cache,target=/root/.cache/go-build make build
RUN mkdir /state

FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /src/bin/openclawd /usr/bin/openclawd
# A new volume takes the owner of the folder that it covers.
COPY --from=build --chown=nonroot:nonroot /state /var/lib/openclawd
ENV OPENCLAWD_STATE=/var/lib/openclawd XDG_CACHE_HOME=/var/lib/openclawd/cache
VOLUME /var/lib/openclawd
EXPOSE 7878
ENTRYPOINT ["/usr/bin/openclawd"]
CMD ["serve", "--listen", ":7878"]
