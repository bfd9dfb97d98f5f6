import { takeLabTurn } from "./lab-turn.ts";

takeLabTurn();
