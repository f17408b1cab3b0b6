name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+"]

permissions:
  contents: read
  packages: write

jobs:
  image:
    runs-on: ubuntu-latest
    strategy:
      matrix:
        include:
          - { suffix: "", extras: "" }
          - { suffix: -local, extras: "local,embeddings" }
    env:
      REGISTRY: ${{ vars.IMAGE_REGISTRY }} # The host of GitHub's container registry.
      EXTRAS: ${{ matrix.extras }}
      SUFFIX: ${{ matrix.suffix }}
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - name: Build
        run: |
          image="${REGISTRY:?Set the repository variable IMAGE_REGISTRY}/${GITHUB_REPOSITORY,,}:${GITHUB_REF_NAME#v}$SUFFIX"
          echo "IMAGE=$image" >> "$GITHUB_ENV"
          docker build --build-arg "EXTRAS=$EXTRAS" --tag "$image" \
            --label "org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" \
            --label "org.opencontainers.image.revision=$GITHUB_SHA" .
      - name: Check that the tag is the version
        run: test "$(docker run --rm "$IMAGE" --version)" = "prompt-gate ${GITHUB_REF_NAME#v}"
      - name: Publish
        env:
          TOKEN: ${{ github.token }}
        run: |
          docker login "$REGISTRY" --username "$GITHUB_ACTOR" --password-stdin <<< "$TOKEN"
          docker push "$IMAGE"
          pinned=$(docker inspect --format '{{index .RepoDigests 0}}' "$IMAGE")
          echo "Pin $IMAGE with \`uses: docker://$pinned\`" >> "$GITHUB_STEP_SUMMARY"
