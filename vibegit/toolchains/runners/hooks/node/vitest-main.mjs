// The main module of a process that was started as vitest.
import hook from "./vitest.cjs";

await hook.main();
