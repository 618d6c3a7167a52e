# From the top of the checkout: docker build -f packaging/Dockerfile -t cordon .
# docs/install.md has the flags for `docker run`.
# `--build-context packages=dist` takes the .deb that `./dev package` made, instead of compiling one.
# BASE can be any Debian 12 image.
ARG BASE=docker.io/library/debian:12-slim

FROM $BASE AS build
COPY . /src
RUN /src/dev package

# With `--target packages --output dist` the build ends here, and leaves the packages on the host.
FROM scratch AS packages
COPY --from=build /src/dist/ /

FROM $BASE
# The agent's commands use this image's programs, so add your project's toolchain here.
ARG PACKAGES=""
COPY --from=packages /cordon_*.deb /tmp/
RUN apt-get -qq update \
 && DEBIAN_FRONTEND=noninteractive apt-get -qq install --no-install-recommends \
      /tmp/cordon_*.deb ca-certificates libcurl4 $PACKAGES \
 && rm -rf /tmp/cordon_*.deb /var/lib/apt/lists/* \
 && useradd --uid 1000 --no-create-home --shell /bin/bash cordon \
 && install -d -o cordon -g cordon /workspace \
 && install -d -m 1777 /home/cordon

# Any user can write the home folder, so that `--user` can name the workspace's owner.
USER 1000:1000
ENV HOME=/home/cordon LANG=C.UTF-8
# The same as --sandbox auto --workspace /workspace, for every subcommand.
ENV CORDON_SANDBOX=auto CORDON_WORKSPACE=/workspace
WORKDIR /workspace
ENTRYPOINT ["cordon"]
CMD ["--stdio"]
