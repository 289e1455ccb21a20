//! Proposals from a language model: the prompts, the endpoint and the cache. This module does not
//! depend on search strategies.

mod cache;
mod endpoint;
mod feedback;
mod prompt;
mod proxy;

use std::path::PathBuf;
use std::time::{Duration, Instant};

pub use endpoint::{ApiKey, Endpoint};
pub use prompt::build_prompt;

use self::cache::CacheEntry;
use self::endpoint::{Client, Message, Reply, map_concurrently};
use crate::guide::ConcreteSyntax;
use crate::guide::proposals::Completions;
use crate::problem::Problem;

/// The configuration for sampling proposals from a model.
#[derive(Clone, Debug)]
pub struct Sampler {
    /// The server and the model.
    pub endpoint: Endpoint,
    /// The number of replies to request.
    pub sample_count: usize,
    /// How many times each incorrect reply is sent back to the model with its errors, while no
    /// reply is correct.
    pub reprompt_rounds: usize,
    /// The total timeout for all requests and the delays between them.
    pub timeout: Duration,
    /// The cache directory; `None` disables caching.
    pub cache_directory: Option<PathBuf>,
}

/// The replies and warnings from one sampling run.
#[derive(Clone, Debug, Default)]
pub struct SamplerOutput {
    /// The non-empty replies, followed by their revisions.
    pub replies: Completions,
    /// Non-fatal errors.
    pub warnings: Vec<String>,
}

impl Sampler {
    /// Returns replies for `problem`, from the cache if present. Returns an error if no reply was
    /// obtained.
    pub fn sample_replies(
        &self,
        problem: &Problem,
        syntax: &dyn ConcreteSyntax,
    ) -> Result<SamplerOutput, String> {
        let initial_messages = [Message::user(build_prompt(problem, syntax))];
        let request = (
            self.endpoint.get_cache_key(),
            self.sample_count,
            self.reprompt_rounds,
            &initial_messages,
        );
        let entry =
            self.cache_directory.as_deref().map(|directory| CacheEntry::new(directory, &request));
        if let Some(replies) = entry.as_ref().and_then(CacheEntry::load_replies) {
            return Ok(SamplerOutput { replies, warnings: Vec::new() });
        }
        let client = Client::new(&self.endpoint, Instant::now().checked_add(self.timeout))?;
        let mut results = SampleResults::default();
        let mut latest_replies =
            results.record_results(client.request_replies(&initial_messages, self.sample_count));
        for _ in 0..self.reprompt_rounds {
            let errors = latest_replies
                .iter()
                .map(|reply| Some((reply, feedback::find_errors(problem, syntax, reply)?)));
            let Some(incorrect_replies) = errors.collect::<Option<Vec<_>>>() else { break };
            let revise = |index: usize| {
                let (reply, errors) = &incorrect_replies[index];
                client.request_reply(&[
                    initial_messages[0].clone(),
                    Message::assistant(reply),
                    Message::user(prompt::build_revision_prompt(errors)),
                ])
            };
            latest_replies =
                results.record_results(map_concurrently(incorrect_replies.len(), revise));
        }
        results.into_output(entry)
    }
}

#[derive(Default)]
struct SampleResults {
    replies: Completions,
    failures: Vec<String>,
    empty_count: usize,
    /// The number of replies that reached the token limit before any answer.
    exhausted_count: usize,
    truncated_count: usize,
}

impl SampleResults {
    /// Records `results` and returns the texts of the non-empty replies. A truncated reply is kept,
    /// since repair can complete it.
    fn record_results(&mut self, results: Vec<Result<Reply, String>>) -> Vec<String> {
        let start_index = self.replies.completions.len();
        for result in results {
            match result {
                Ok(reply) if reply.text.trim().is_empty() && reply.is_truncated => {
                    self.exhausted_count += 1
                }
                Ok(reply) if reply.text.trim().is_empty() => self.empty_count += 1,
                Ok(reply) => {
                    self.truncated_count += usize::from(reply.is_truncated);
                    self.replies.completions.push(reply.text);
                }
                Err(failure) => self.failures.push(failure),
            }
        }
        self.replies.completions[start_index..].to_vec()
    }

    /// The replies are cached only if no request failed, so that a rerun requests the missing ones.
    fn into_output(self, entry: Option<CacheEntry>) -> Result<SamplerOutput, String> {
        let SampleResults { replies, failures, empty_count, exhausted_count, truncated_count } =
            self;
        let token_limit_warning = (exhausted_count > 0).then(|| {
            format!("{exhausted_count} reply(ies) reached the token limit before any answer; raise --max-tokens")
        });
        if replies.completions.is_empty() {
            let cause = failures.into_iter().next().or(token_limit_warning);
            return Err(cause.unwrap_or_else(|| "every reply was empty".into()));
        }
        let cache_error = entry
            .filter(|_| failures.is_empty())
            .and_then(|entry| entry.store_replies(&replies).err());
        let warnings = [
            failures.first().map(|first| format!("{} request(s) failed: {first}", failures.len())),
            (empty_count > 0).then(|| format!("{empty_count} empty reply(ies) dropped")),
            token_limit_warning,
            (truncated_count > 0)
                .then(|| format!("{truncated_count} reply(ies) truncated at the token limit")),
            cache_error.map(|error| format!("could not write to the cache: {error}")),
        ];
        Ok(SamplerOutput { replies, warnings: warnings.into_iter().flatten().collect() })
    }
}
