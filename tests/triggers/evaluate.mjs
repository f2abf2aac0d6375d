// Reads {expressions, contexts} and prints, for each expression, its truth in each `github` context.
import { readFileSync } from "node:fs";

const { Evaluator, Lexer, Parser, data } = await import(`${process.argv[2]}/dist/index.js`);
const { truthy } = await import(`${process.argv[2]}/dist/result.js`);
const input = JSON.parse(readFileSync(0, "utf8"));
const contexts = input.contexts.map((github) => JSON.parse(JSON.stringify({ github }), data.reviver));
const results = input.expressions.map((text) => {
  const expression = new Parser(new Lexer(text).lex().tokens, ["github"], []).parse();
  return contexts.map((context) => truthy(new Evaluator(expression, context).evaluate()));
});
console.log(JSON.stringify(results));
