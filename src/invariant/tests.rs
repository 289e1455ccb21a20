//! Compares the verdicts on small random transition systems with exhaustive exploration.

use std::collections::HashSet;

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use crate::search::Outcome;
use crate::solve::{Control, Options, solve};
use crate::syntax::parse;

const WIDTH: u32 = 10;
const MASK: u32 = (1 << WIDTH) - 1;

/// While `x` is below `limit`, or always if there is none, a step adds `steps` to `x` and `y`. The
/// state `(x, y)` must never be `forbidden`.
struct CounterSystem {
    start: [u32; 2],
    steps: [u32; 2],
    limit: Option<u32>,
    forbidden: [u32; 2],
}

impl CounterSystem {
    fn list_reachable_states(&self) -> HashSet<[u32; 2]> {
        let (mut states, mut state) = (HashSet::new(), self.start);
        while states.insert(state) && self.limit.is_none_or(|limit| state[0] < limit) {
            state = [0, 1].map(|index| (state[index] + self.steps[index]) & MASK);
        }
        states
    }

    fn format_problem(&self) -> String {
        let format_word = |number: u32| format!("(_ bv{number} {WIDTH})");
        let [[x0, y0], [dx, dy], [bad_x, bad_y]] =
            [self.start, self.steps, self.forbidden].map(|pair| pair.map(format_word));
        let guard =
            self.limit.map_or("true".into(), |limit| format!("(bvult x {})", format_word(limit)));
        let sort = format!("(_ BitVec {WIDTH})");
        format!(
            "(set-logic BV)(synth-fun inv ((x {sort}) (y {sort})) Bool)\
             (declare-var x {sort})(declare-var y {sort})(constraint (inv {x0} {y0}))\
             (constraint (=> (and (inv x y) {guard}) (inv (bvadd x {dx}) (bvadd y {dy}))))\
             (constraint (=> (inv x y) (not (and (= x {bad_x}) (= y {bad_y})))))(check-synth)"
        )
    }
}

#[test]
fn counter_systems_are_infeasible_exactly_if_the_forbidden_state_is_reachable() {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(3);
    let mut unsafe_count = 0;
    for _ in 0..40 {
        let start = [(); 2].map(|()| rng.random_range(0..8));
        let steps = [1, [1, 2, 3, MASK][rng.random_range(0..4)]];
        let limit = rng.random_bool(0.7).then(|| rng.random_range(0..=MASK));
        let (step_count, error) = (rng.random_range(0..=MASK), u32::from(rng.random_bool(0.2)));
        let forbidden = [0, 1]
            .map(|index| (start[index] + step_count * steps[index] + error * index as u32) & MASK);
        let system = CounterSystem { start, steps, limit, forbidden };
        let is_unsafe = system.list_reachable_states().contains(&forbidden);
        let text = system.format_problem();
        let problem = parse(&text).unwrap().remove(0).problem;
        match solve(
            &problem,
            &Options {
                verify: true,
                timeout: Some(std::time::Duration::from_secs(30)),
                ..Options::default()
            },
            &Control::default(),
        ) {
            Outcome::Solved(_) => assert!(!is_unsafe, "{text}"),
            Outcome::Infeasible(_) => assert!(is_unsafe, "{text}"),
            Outcome::Failed(reason) => panic!("{reason}: {text}"),
        }
        unsafe_count += usize::from(is_unsafe);
    }
    assert!((10..30).contains(&unsafe_count), "{unsafe_count} unsafe systems");
}
