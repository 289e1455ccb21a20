//! Selects the proxy for a URL from the environment, by curl's rules.

use std::net::IpAddr;

use ureq::http::Uri;

/// Returns the proxy for `url`, or `None` for a direct connection. `get_variable` reads the
/// environment.
///
/// `HTTP_PROXY` is never read, because a CGI server sets it from a request's `Proxy` header.
pub(super) fn select_proxy(
    url: &Uri,
    get_variable: impl Fn(&str) -> Option<String>,
) -> Option<String> {
    let get_first = |names: &[&str]| {
        names.iter().find_map(|name| get_variable(name).filter(|value| !value.is_empty()))
    };
    let host = url.host()?.trim_matches(['[', ']']).trim_end_matches('.').to_ascii_lowercase();
    let exclusions = get_first(&["no_proxy", "NO_PROXY"]).unwrap_or_default().to_ascii_lowercase();
    if exclusions == "*"
        || exclusions.split([',', ' ', '\t']).any(|pattern| matches_host(pattern, &host))
    {
        return None;
    }
    match url.scheme_str()? {
        "https" => get_first(&["https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"]),
        _ => get_first(&["http_proxy", "all_proxy", "ALL_PROXY"]),
    }
}

/// Whether the `no_proxy` entry `pattern` is `host`, one of its parent domains, or a CIDR block
/// that contains it.
fn matches_host(pattern: &str, host: &str) -> bool {
    let Ok(address) = host.parse::<IpAddr>() else {
        let domain = pattern.trim_matches('.');
        let subdomain = host.strip_suffix(domain).filter(|_| !domain.is_empty());
        return subdomain.is_some_and(|prefix| prefix.is_empty() || prefix.ends_with('.'));
    };
    let (network, prefix_length) = pattern.split_once('/').unwrap_or((pattern, "128"));
    let (common_bits, width) = match (address, network.trim_matches(['[', ']']).parse()) {
        (IpAddr::V4(address), Ok(IpAddr::V4(network))) => {
            ((address.to_bits() ^ network.to_bits()).leading_zeros(), 32)
        }
        (IpAddr::V6(address), Ok(IpAddr::V6(network))) => {
            ((address.to_bits() ^ network.to_bits()).leading_zeros(), 128)
        }
        _ => return false,
    };
    prefix_length.parse::<u32>().is_ok_and(|length| common_bits >= length.min(width))
}

#[test]
fn proxy_selection_follows_curl() {
    for (url, environment, expected) in [
        ("http://a.test", "HTTPS_PROXY=p https_proxy=p HTTP_PROXY=p", None),
        ("http://a.test", "http_proxy=p ALL_PROXY=q", Some("p")),
        ("http://a.test", "http_proxy= ALL_PROXY=q", Some("q")),
        ("https://a.test", "http_proxy=p", None),
        ("https://a.test", "HTTPS_PROXY=p https_proxy=q all_proxy=r", Some("q")),
        ("https://a.test", "HTTPS_PROXY=p NO_PROXY=*", None),
        ("https://api.A.test.", "HTTPS_PROXY=p no_proxy=b.test,a.TEST", None),
        ("https://a.test", "HTTPS_PROXY=p no_proxy=.a.test", None),
        ("https://beta.test", "HTTPS_PROXY=p no_proxy=a.test,", Some("p")),
        ("https://a.test", "HTTPS_PROXY=p no_proxy=b.test NO_PROXY=a.test", Some("p")),
        ("http://192.0.2.7:80", "http_proxy=p no_proxy=192.0.2.0/29", None),
        ("http://192.0.2.8:80", "http_proxy=p no_proxy=192.0.2.0/29,2.8,192.0.2.9", Some("p")),
        ("http://[::1]:80", "http_proxy=p no_proxy=127.0.0.1,::1", None),
    ] {
        let get_variable = |name: &str| {
            let mut assignments = environment.split(' ').filter_map(|text| text.split_once('='));
            assignments.find(|&(key, _)| key == name).map(|(_, value)| value.to_owned())
        };
        assert_eq!(
            select_proxy(&url.parse().unwrap(), get_variable).as_deref(),
            expected,
            "{url} {environment}"
        );
    }
}
