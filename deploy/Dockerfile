# Untested. From the repository's root: docker build -f deploy/Dockerfile -t countersign .

# The full image has the compiler that better-sqlite3 needs where no binary fits.
FROM node:24-bookworm AS build
WORKDIR /opt/countersign
COPY . .
RUN npm ci && npm prune --omit=dev --ignore-scripts

FROM node:24-bookworm-slim
WORKDIR /opt/countersign
COPY --from=build /opt/countersign/package.json ./
COPY --from=build /opt/countersign/node_modules node_modules
COPY --from=build /opt/countersign/dist dist
COPY --from=build /opt/countersign/presets presets
COPY --from=build /opt/countersign/schema schema
RUN install -d -o node -g node -m 700 /var/lib/countersign

USER node
ENV COUNTERSIGN_CONFIG=/etc/countersign/countersign.yaml COUNTERSIGN_DATA=/var/lib/countersign
VOLUME /var/lib/countersign
EXPOSE 7466
HEALTHCHECK CMD ["node", "-e", "fetch('http://127.0.0.1:7466/readyz').then((reply) => process.exit(reply.ok ? 0 : 1))"]
ENTRYPOINT ["node", "/opt/countersign/dist/cli/main.cjs"]
CMD ["serve", "--host", "0.0.0.0"]
