//! Checks an answer that came from somewhere else, and gets a counterexample.

use narcissus_sygus::{Context, Posed, Rejection, Response, SyntaxError, Value, check, parse};

const PROBLEM: &str = "
    (set-logic BV)
    (synth-fun successor ((x (_ BitVec 8))) (_ BitVec 8))
    (declare-var x (_ BitVec 8))
    (constraint (bvugt (successor x) x))
    (check-synth)";
const ANSWER: &str = "(define-fun successor ((x (_ BitVec 8))) (_ BitVec 8) (bvadd x #x01))";

#[cfg_attr(test, test)]
fn main() -> Result<(), SyntaxError> {
    let query = parse(PROBLEM)?.remove(0);
    let Response::Answer(bodies) = query.read_response(ANSWER)? else {
        panic!("there is no definition")
    };
    let Err(Rejection::Wrong { constraint, point }) =
        check(&query.problem, &bodies, false, &Context::default())
    else {
        panic!("the overflow was missed");
    };
    println!("constraint {} is false at x = {}", constraint + 1, point[0]);
    assert_eq!(point.iter().map(Value::to_string).collect::<Vec<_>>(), ["#xff"]);
    Ok(())
}
