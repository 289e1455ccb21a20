//! Watches a search from another thread, and cancels it.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use narcissus_sygus::{Control, Options, Outcome, SyntaxError, parse, solve};

/// No polynomial with whole coefficients fits these examples, and the search cannot tell.
const ENDLESS: &str = "
    (set-logic NIA)
    (synth-fun f ((x Int)) Int ((N Int)) ((N Int (x 1 (+ N N) (- N N) (* N N)))))
    (constraint (= (f 0) 0))
    (constraint (= (f 2) 1))
    (check-synth)";

#[cfg_attr(test, test)]
fn main() -> Result<(), SyntaxError> {
    let problem = parse(ENDLESS)?.remove(0).problem;
    let control = Control::default();
    let outcome = std::thread::scope(|scope| {
        let search = scope.spawn(|| solve(&problem, &Options::default(), &control));
        while !search.is_finished() && control.stats.programs.load(Relaxed) < 10_000 {
            std::thread::sleep(Duration::from_millis(1));
        }
        control.stop.raise();
        search.join().expect("the search does not panic")
    });
    println!("{outcome:?} after {} programs", control.stats.programs.load(Relaxed));
    assert_eq!(outcome, Outcome::Failed("cancelled".into()));
    Ok(())
}
