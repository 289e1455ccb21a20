//! Tests of the program and of the public API.

mod architecture;
mod bench;
mod cli;
mod common;
mod compatibility;
mod intent;
mod llm;
mod logic;
mod manual;
mod regress;
mod tables;
mod theories;
