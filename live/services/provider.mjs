// An OpenID provider with one client. Usage: provider.mjs CALLBACK. It prints its issuer.
// Its own development pages take any password. Only ana is in the group sre.
import { generateKeyPairSync } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";

import Provider from "oidc-provider";

const server = createServer().listen(0, "127.0.0.1");
await once(server, "listening");
const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());
const issuer = `http://127.0.0.1:${port}`;

/**
 * @param {unknown} _
 * @param {string} id
 */
const findAccount = (_, id) => ({
  accountId: id,
  claims: () => ({
    sub: id,
    email: id.includes("@") ? id : `${id}@example.test`,
    email_verified: true,
    groups: id === "ana" ? ["sre"] : [],
  }),
});

const provider = new Provider(issuer, {
  clients: [{ client_id: "retrylens", client_secret: "a secret & more", redirect_uris: [process.argv[2]] }],
  claims: { email: ["email", "email_verified"], profile: ["name"], groups: ["groups"] },
  cookies: { keys: ["only for this test"] },
  jwks: { keys: [generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({ format: "jwk" })] },
  pkce: { required: () => true },
  findAccount,
});
server.on("request", provider.callback());
console.log(issuer);
