// Gets one answer, and is killed while it waits for the next.
const { ask } = require("./ask.js");

ask("whole").then((answer) => answer.text()).then(() => {
  void ask("silent");
  setTimeout(() => process.kill(process.pid, "SIGKILL"), 2500);
});
