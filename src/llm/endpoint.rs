//! A client for OpenAI's chat completions API and compatible servers.

use std::io::ErrorKind;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant, SystemTime};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use ureq::http::{HeaderMap, StatusCode, Uri};
use ureq::tls::{Certificate, TlsConfig};

use super::proxy::select_proxy;

const MAX_CONNECTIONS: usize = 16;
const MAX_ATTEMPTS: u32 = 5;
/// The delay before the second attempt, unless the server specifies one. Each later delay is twice
/// the previous one.
const INITIAL_BACKOFF: Duration = Duration::from_millis(250);
const MAX_RESPONSE_BYTES: u64 = 16 << 20;
const MAX_MESSAGE_CHARS: usize = 300;
/// A shorter key is a placeholder and is not redacted, because it may occur as an ordinary word in
/// a reply.
const MIN_SECRET_BYTES: usize = 8;
const TIMEOUT_MESSAGE: &str = "the request timed out";

/// An API key, which `Debug` does not show.
#[derive(Clone)]
pub struct ApiKey(pub String);

impl std::fmt::Debug for ApiKey {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Key(..)")
    }
}

/// A model on a server.
#[derive(Clone, Debug)]
pub struct Endpoint {
    /// The base URL of the API, such as `https://api.openai.com/v1`.
    pub url: Uri,
    /// The model's name on the server.
    pub model: String,
    /// Sent as a bearer token.
    pub key: Option<ApiKey>,
    /// The server's default if it is not set.
    pub temperature: Option<f64>,
    /// The maximum number of tokens in a reply; the server's default if it is not set.
    pub max_tokens: Option<u32>,
}

impl Endpoint {
    /// Returns every setting of the endpoint that affects its replies, for the cache key.
    pub(super) fn get_cache_key(&self) -> impl Serialize {
        (self.build_chat_url(), &self.model, self.temperature, self.max_tokens)
    }

    fn build_chat_url(&self) -> String {
        let url = self.url.to_string();
        let (base, query) = url.split_at(url.find('?').unwrap_or(url.len()));
        format!(
            "{}/chat/completions{query}",
            base.trim_end_matches('/').trim_end_matches("/chat/completions")
        )
    }

    /// Builds the HTTP agent, with the proxy and the root certificates that the environment selects.
    fn build_agent(&self) -> Result<ureq::Agent, String> {
        // The variable's value may contain a password, so the error does not show it.
        let proxy = select_proxy(&self.url, |name| std::env::var(name).ok())
            .map(|proxy| ureq::Proxy::new(&proxy))
            .transpose()
            .map_err(|_| "the proxy variable for this URL is not a valid proxy URL")?;
        let uses_tls = self.url.scheme_str() == Some("https")
            || proxy.as_ref().is_some_and(|proxy| proxy.protocol() == ureq::ProxyProtocol::Https);
        let certificates = if uses_tls { load_root_certificates()? } else { Vec::new() };
        #[allow(deprecated, reason = "the other provider takes far longer to build")]
        let crypto = Arc::new(rustls::crypto::ring::default_provider());
        let tls = TlsConfig::builder()
            .unversioned_rustls_crypto_provider(crypto)
            .root_certs(certificates.into());
        // A redirect would send the problem to a host that the user did not specify.
        let config = ureq::Agent::config_builder()
            .tls_config(tls.build())
            .proxy(proxy)
            .http_status_as_error(false)
            .max_redirects(0);
        Ok(config.build().into())
    }

    /// Removes the API key from `text`. Servers echo a key that they reject.
    fn redact_key(&self, text: &str) -> String {
        let secret = self.key.as_ref().filter(|ApiKey(key)| key.len() >= MIN_SECRET_BYTES);
        secret.map_or_else(|| text.to_owned(), |ApiKey(key)| text.replace(key, "[key]"))
    }
}

/// Loads the system's certificate store, or the one that `SSL_CERT_FILE` and `SSL_CERT_DIR` name.
fn load_root_certificates() -> Result<Vec<Certificate<'static>>, String> {
    let store = rustls_native_certs::load_native_certs();
    if store.certs.is_empty() {
        let cause = store.errors.first().map_or("the store is empty".into(), ToString::to_string);
        return Err(format!("no root certificate could be loaded ({cause}); set SSL_CERT_FILE"));
    }
    Ok(store.certs.iter().map(|der| Certificate::from_der(der).to_owned()).collect())
}

#[derive(Clone, Debug, Serialize)]
pub(super) struct Message {
    role: &'static str,
    content: String,
}

impl Message {
    pub fn user(content: String) -> Message {
        Message { role: "user", content }
    }

    pub fn assistant(content: &str) -> Message {
        Message { role: "assistant", content: content.into() }
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Reply {
    pub text: String,
    pub is_truncated: bool,
}

#[derive(Deserialize)]
struct Completion {
    choices: Vec<Choice>,
}

#[derive(Deserialize)]
struct Choice {
    #[serde(default)]
    message: Value,
    finish_reason: Option<String>,
}

impl Choice {
    /// Returns the reply's text without the model's reasoning. The content is a string or an array
    /// of parts.
    fn extract_text(&self) -> String {
        let content = &self.message["content"];
        let parts = content.as_array().map_or(std::slice::from_ref(content), Vec::as_slice);
        let text: String = parts
            .iter()
            .filter(|part| !matches!(part["type"].as_str(), Some("reasoning" | "thinking")))
            .filter_map(|part| part.as_str().or(part["text"].as_str()))
            .collect();
        // A chat template may supply the opening tag, and the token limit may cut the closing one.
        let visible = text.rsplit("</think>").next().unwrap_or_default();
        if visible.trim_start().starts_with("<think>") { String::new() } else { visible.into() }
    }
}

struct RequestError {
    message: String,
    retry_policy: RetryPolicy,
}

#[derive(PartialEq)]
enum RetryPolicy {
    /// The same request may succeed later: after this delay, if the server specified one.
    Retry(Option<Duration>),
    /// The server rejected the request's content, so only a different request may succeed.
    ChangeRequest,
    Abort,
}

pub(super) struct Client<'a> {
    endpoint: &'a Endpoint,
    agent: ureq::Agent,
    deadline: Option<Instant>,
    /// Some models accept the token limit only as `max_completion_tokens`.
    uses_max_completion_tokens: AtomicBool,
    /// The error of the first request that exhausted its attempts. Once it is set, no more requests
    /// are sent.
    fatal_error: OnceLock<String>,
}

impl Client<'_> {
    pub fn new(endpoint: &Endpoint, deadline: Option<Instant>) -> Result<Client<'_>, String> {
        let (uses_max_completion_tokens, fatal_error) = Default::default();
        Ok(Client {
            endpoint,
            agent: endpoint.build_agent()?,
            deadline,
            uses_max_completion_tokens,
            fatal_error,
        })
    }

    /// Requests `count` replies in one call. If the server ignores or rejects `n`, the missing
    /// replies are then requested individually.
    pub fn request_replies(
        &self,
        messages: &[Message],
        count: usize,
    ) -> Vec<Result<Reply, String>> {
        let mut result = self.send_with_retries(messages, count);
        // One request goes first, so that a server that fails them all does not get `count` more.
        if count > 1
            && result
                .as_ref()
                .is_err_and(|failure| failure.retry_policy == RetryPolicy::ChangeRequest)
        {
            result = self.send_with_retries(messages, 1);
        }
        let replies = match result {
            Ok(replies) => replies,
            Err(failure) => return vec![Err(failure.message)],
        };
        let remaining_replies =
            map_concurrently(count.saturating_sub(replies.len()), |_| self.request_reply(messages));
        replies.into_iter().take(count).map(Ok).chain(remaining_replies).collect()
    }

    pub fn request_reply(&self, messages: &[Message]) -> Result<Reply, String> {
        self.fatal_error.get().cloned().map_or(Ok(()), Err)?;
        match self.send_with_retries(messages, 1) {
            Ok(replies) => Ok(replies.into_iter().next().unwrap_or_default()),
            Err(RequestError { message, retry_policy: RetryPolicy::ChangeRequest }) => Err(message),
            Err(failure) => Err(self.fatal_error.get_or_init(|| failure.message).clone()),
        }
    }

    fn remaining_time(&self) -> Option<Duration> {
        self.deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()))
    }

    fn send_with_retries(
        &self,
        messages: &[Message],
        count: usize,
    ) -> Result<Vec<Reply>, RequestError> {
        let mut attempts = 0;
        loop {
            let failure = match self.send_request(messages, count) {
                Ok(replies) => return Ok(replies),
                Err(failure) => failure,
            };
            let delay = match failure.retry_policy {
                RetryPolicy::Retry(retry_after) => {
                    retry_after.unwrap_or(INITIAL_BACKOFF * (1 << attempts))
                }
                RetryPolicy::ChangeRequest | RetryPolicy::Abort => return Err(failure),
            };
            attempts += 1;
            if attempts == MAX_ATTEMPTS
                || self.remaining_time().is_some_and(|remaining| remaining <= delay)
            {
                return Err(failure);
            }
            std::thread::sleep(delay);
        }
    }

    fn send_request(&self, messages: &[Message], count: usize) -> Result<Vec<Reply>, RequestError> {
        let Endpoint { model, key, temperature, max_tokens, .. } = self.endpoint;
        let uses_max_completion_tokens = self.uses_max_completion_tokens.load(Relaxed);
        let limit_field =
            if uses_max_completion_tokens { "max_completion_tokens" } else { "max_tokens" };
        let count = Some(count).filter(|&count| count > 1);
        let mut body = json!({ "model": model, "messages": messages, "n": count, "temperature": temperature, limit_field: max_tokens });
        body.as_object_mut()
            .into_iter()
            .for_each(|fields| fields.retain(|_, value| !value.is_null()));

        let mut request = self
            .agent
            .post(self.endpoint.build_chat_url())
            .config()
            .timeout_global(self.remaining_time())
            .build();
        if let Some(ApiKey(key)) = key {
            request = request.header("Authorization", format!("Bearer {key}"));
        }
        let mut response =
            request.send_json(body).map_err(|error| self.convert_transport_error(&error))?;
        let text = response
            .body_mut()
            .with_config()
            .limit(MAX_RESPONSE_BYTES)
            .lossy_utf8(true)
            .read_to_string();
        let text = text.map_err(|error| self.convert_transport_error(&error))?;
        let (status, json) =
            (response.status(), serde_json::from_str::<Value>(&text).unwrap_or_default());
        // Some gateways send the status 200 first, and report a later failure in the body.
        let error = [&json["error"], &json["choices"][0]["error"]]
            .into_iter()
            .find(|error| !error.is_null());
        if status.is_success() && error.is_none() {
            let completion = Completion::deserialize(&json).map_err(|_| {
                self.build_error(
                    &format!("HTTP {status}: the response is not a chat completion"),
                    RetryPolicy::Abort,
                )
            })?;
            let build_reply = |choice: Choice| Reply {
                text: self.endpoint.redact_key(&choice.extract_text()),
                is_truncated: choice.finish_reason.is_some_and(|reason| reason == "length"),
            };
            return Ok(completion.choices.into_iter().map(build_reply).collect());
        }
        let error = error.unwrap_or(&Value::Null);
        let effective_status = match error["code"].as_u64() {
            _ if !status.is_success() => status,
            Some(code @ 400..600) => StatusCode::from_u16(code as u16).unwrap_or(status),
            _ => StatusCode::BAD_GATEWAY,
        };
        let retry_policy = match effective_status.as_u16() {
            400 if !uses_max_completion_tokens && text.contains("max_completion_tokens") => {
                self.uses_max_completion_tokens.store(true, Relaxed);
                RetryPolicy::Retry(Some(Duration::ZERO))
            }
            400 | 422 => RetryPolicy::ChangeRequest,
            // Some servers report an unsupported `n` as their own error.
            500 | 501 if count.is_some() => RetryPolicy::ChangeRequest,
            _ if text.contains("insufficient_quota") => RetryPolicy::Abort,
            408 | 409 | 429 | 500.. => RetryPolicy::Retry(parse_retry_after(response.headers())),
            _ => RetryPolicy::Abort,
        };
        let cause = error["message"].as_str().or(error.as_str()).unwrap_or(&text);
        Err(self.build_error(&format!("HTTP {status}: {cause}"), retry_policy))
    }

    fn convert_transport_error(&self, error: &ureq::Error) -> RequestError {
        let retry_policy = match error {
            ureq::Error::Timeout(_) => {
                return self.build_error(TIMEOUT_MESSAGE, RetryPolicy::Abort);
            }
            // `InvalidData` is a TLS error, such as an untrusted certificate.
            ureq::Error::Io(error)
                if !matches!(
                    error.kind(),
                    ErrorKind::ConnectionRefused | ErrorKind::InvalidData
                ) =>
            {
                RetryPolicy::Retry(None)
            }
            _ => RetryPolicy::Abort,
        };
        // The URL may contain a password or a token.
        let message = if let ureq::Error::BadUri(_) = error {
            "the URL is not valid".into()
        } else {
            error.to_string()
        };
        self.build_error(&message, retry_policy)
    }

    fn build_error(&self, message: &str, retry_policy: RetryPolicy) -> RequestError {
        let sanitized = self.endpoint.redact_key(message).replace(char::is_control, " ");
        RequestError {
            message: sanitized.trim_end().chars().take(MAX_MESSAGE_CHARS).collect(),
            retry_policy,
        }
    }
}

/// Parses the `Retry-After` header, which is a number of seconds or a date.
fn parse_retry_after(headers: &HeaderMap) -> Option<Duration> {
    let value = headers.get("retry-after")?.to_str().ok()?;
    let date = || {
        Some(
            httpdate::parse_http_date(value)
                .ok()?
                .duration_since(SystemTime::now())
                .unwrap_or_default(),
        )
    };
    value.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()).or_else(date)
}

/// Returns the results of `job` for each index below `count`, running up to `MAX_CONNECTIONS`
/// concurrently.
pub(super) fn map_concurrently<T: Send>(count: usize, job: impl Fn(usize) -> T + Sync) -> Vec<T> {
    match rayon::ThreadPoolBuilder::new().num_threads(count.clamp(1, MAX_CONNECTIONS)).build() {
        Ok(pool) => pool.install(|| (0..count).into_par_iter().with_max_len(1).map(&job).collect()),
        Err(_) => (0..count).map(job).collect(),
    }
}
