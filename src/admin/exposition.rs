//! Collects samples for one scrape, in any order.

use std::collections::BTreeMap;

use prometheus::TextEncoder;
use prometheus::proto::{Bucket, Counter, Gauge, Histogram, LabelPair, Metric, MetricFamily, MetricType};

use crate::host::stats::Timings;

const BUCKETS_US: [u64; 14] =
    [50, 100, 250, 500, 1_000, 2_500, 5_000, 10_000, 25_000, 50_000, 100_000, 250_000, 1_000_000, 5_000_000];

/// A label's value must come from a small set that no player can add to.
type Labels<'a> = &'a [(&'static str, &'a str)];

#[derive(Default)]
pub(crate) struct Exposition(BTreeMap<&'static str, MetricFamily>);

impl Exposition {
    pub(crate) fn gauge(&mut self, name: &'static str, help: &str, labels: Labels, value: f64) {
        let mut gauge = Gauge::default();
        gauge.set_value(value);
        self.sample(name, help, MetricType::GAUGE, labels).set_gauge(gauge);
    }

    pub(crate) fn counter(&mut self, name: &'static str, help: &str, labels: Labels, value: f64) {
        let mut counter = Counter::default();
        counter.set_value(value);
        self.sample(name, help, MetricType::COUNTER, labels).set_counter(counter);
    }

    /// One that is empty is left out, as most games never tick on most servers.
    pub(crate) fn histogram(&mut self, name: &'static str, help: &str, labels: Labels, timings: &Timings) {
        let Timings { histogram_us, total_us } = timings;
        if histogram_us.is_empty() {
            return;
        }
        let bucket = |bound_us: u64| {
            let mut bucket = Bucket::default();
            bucket.set_upper_bound(bound_us as f64 / 1e6);
            bucket.set_cumulative_count(histogram_us.count_between(0, bound_us));
            bucket
        };
        let mut histogram = Histogram::default();
        histogram.set_bucket(BUCKETS_US.map(bucket).into());
        histogram.set_sample_count(histogram_us.len());
        histogram.set_sample_sum(*total_us as f64 / 1e6);
        self.sample(name, help, MetricType::HISTOGRAM, labels).set_histogram(histogram);
    }

    fn sample(&mut self, name: &'static str, help: &str, kind: MetricType, labels: Labels) -> &mut Metric {
        let family = self.0.entry(name).or_insert_with(|| {
            let mut family = MetricFamily::default();
            family.set_name(name.into());
            family.set_help(help.into());
            family.set_field_type(kind);
            family
        });
        let pair = |&(name, value): &(&str, &str)| {
            let mut pair = LabelPair::default();
            pair.set_name(name.into());
            pair.set_value(value.into());
            pair
        };
        family.mut_metric().push_mut(Metric::from_label(labels.iter().map(pair).collect()))
    }

    pub(crate) fn into_text(self) -> String {
        let families: Vec<_> = self.0.into_values().collect();
        TextEncoder::new().encode_to_string(&families).expect("every family has a name and a sample")
    }
}
