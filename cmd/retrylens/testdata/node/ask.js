// The model's name tells the test's provider how to answer.
const url = `${process.env.PROVIDER}/v1/chat/completions`;
const bodyFor = (model, content = `Marzipan ${model}`, more = []) => JSON.stringify({ model, messages: [{ role: "user", content }, ...more] });
const ask = (model, init) => fetch(url, { method: "POST", body: bodyFor(model), ...init });

module.exports = { url, bodyFor, ask };
