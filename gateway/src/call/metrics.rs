//! Prometheus metrics. Any caller may read them, so they name no caller and no tool with `@roles`.

use std::time::Duration;

use prometheus_client::encoding::text::encode;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::ConstGauge;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::Registry;
use tallygate_spec::Tool;

use crate::call::failure::Failure;
use crate::db::pool::Pool;

pub(crate) const CONTENT_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// No tool can have this name.
const OTHER: &str = "(other)";
const SECONDS: [f64; 12] = [
    0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 1., 2.5, 10., 30., 120.,
];

type Label = (&'static str, String);

pub(crate) struct Metrics {
    calls: Family<[Label; 2], Counter>,
    durations: Family<[Label; 1], Histogram>,
    refusals: Family<[Label; 1], Counter>,
}

impl Metrics {
    pub(crate) fn new() -> Self {
        Self {
            calls: Family::default(),
            refusals: Family::default(),
            durations: Family::new_with_constructor(|| Histogram::new(SECONDS)),
        }
    }

    pub(crate) fn record(&self, tool: Option<&Tool>, failure: Option<&Failure>, took: Duration) {
        let open = tool.filter(|tool| tool.roles.is_empty());
        let tool = ("tool", open.map_or(OTHER, |tool| &tool.name).to_owned());
        let outcome = ("outcome", failure.map_or("ok", Failure::outcome).to_owned());
        self.calls.get_or_create(&[tool.clone(), outcome]).inc();
        (self.durations.get_or_create(&[tool])).observe(took.as_secs_f64());
    }

    pub(crate) fn refused(&self, reason: &str) {
        let reason = ("reason", reason.to_owned());
        self.refusals.get_or_create(&[reason]).inc();
    }

    pub(crate) fn text(&self, pool: &Pool, calls: usize) -> String {
        let mut registry = Registry::with_prefix("tallygate");
        registry.register("calls", "Calls that have ended", self.calls.clone());
        registry.register(
            "call_duration_seconds",
            "How long calls took",
            self.durations.clone(),
        );
        registry.register(
            "http_refusals",
            "Requests that were turned away",
            self.refusals.clone(),
        );
        let [in_use, idle] = pool.connections();
        for (name, help, value) in [
            ("calls_in_progress", "Calls running or waiting", calls),
            (
                "pool_connections",
                "Open database connections",
                in_use + idle,
            ),
            ("pool_idle_connections", "Those not in use", idle),
            (
                "pool_max_connections",
                "The most that calls can have",
                pool.size,
            ),
            (
                "pool_waiting_calls",
                "Calls that have none",
                calls.saturating_sub(in_use),
            ),
        ] {
            registry.register(name, help, ConstGauge::new(value as i64));
        }
        let mut text = String::new();
        encode(&mut text, &registry).expect("a string takes any write");
        text
    }
}
