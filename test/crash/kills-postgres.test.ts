// Each store has a file, so that the two run side by side.
import { needPostgres } from "../support/gate.ts";
import { testKills } from "./kills.ts";

needPostgres();
testKills("postgres");
