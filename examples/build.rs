//! Builds a grammar and examples in code, solves, and runs the program that is found.

use std::time::Duration;

use narcissus_sygus::{
    Binding, Control, Dialect, Example, Function, GrammarBuilder, Node, Op, Options, Outcome,
    Problem, Sort, Term, solve,
};

#[cfg_attr(test, test)]
fn main() {
    let mut grammar = GrammarBuilder::default();
    let number = grammar.nonterminal("Number", Sort::Int);
    grammar.leaf(number, Term::leaf(Node::Param(0), Sort::Int));
    grammar.leaf(number, Term::literal(1));
    grammar.operator(number, Op::Add, &[number, number]);
    grammar.operator(number, Op::Mul, &[number, number]);
    let function = Function::new(
        "f",
        vec![Binding { name: "n".into(), sort: Sort::Int }],
        grammar.build(number),
    );

    let example = |(input, output): (i64, i64)| Example {
        inputs: [input.into()].into(),
        output: output.into(),
    };
    let problem = Problem::from_examples(function, &[(1, 2), (3, 10), (5, 26)].map(example));
    let options = Options {
        timeout: Some(Duration::from_secs(60)),
        memory: Some(500 << 20),
        ..Options::default()
    };
    match solve(&problem, &options, &Control::default()) {
        Outcome::Solved(bodies) => {
            print!("{}", Dialect::default().response(&problem, &bodies));
            assert_eq!(bodies[0].evaluate(&[10.into()]), Some(101.into()));
        }
        Outcome::Infeasible(reason) | Outcome::Failed(reason) => panic!("{reason}"),
    }
}
