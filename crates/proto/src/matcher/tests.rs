use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::{Context, TransferId};

#[derive(Clone, Debug)]
enum Step {
    Arrive(Envelope),
    Post(Envelope),
    Cancel(usize),
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    let envelope = (0..2u32, 0..3u32, 0..3u32)
        .prop_map(|(context, source, tag)| Envelope::new(Context(context), Rank(source), Tag(tag)));
    let step = prop_oneof![
        5 => envelope.clone().prop_map(Step::Arrive),
        3 => envelope.clone().prop_map(Step::Post),
        2 => (envelope, 1..SHAPES).prop_map(|(it, shape)| Step::Post(pattern_of(it, shape))),
        1 => any::<usize>().prop_map(Step::Cancel),
    ];
    prop::collection::vec(step, 0..200)
}

fn matches(pattern: Envelope, envelope: Envelope) -> bool {
    pattern.context() == envelope.context()
        && [Rank::ANY, envelope.source()].contains(&pattern.source())
        && [Tag::ANY, envelope.tag()].contains(&pattern.tag())
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn agrees_with_two_linear_lists(steps in steps()) {
        let (mut posted, mut unexpected) = (Posted::default(), Unexpected::default());
        let mut receives: Vec<(Envelope, TransferId)> = Vec::new();
        let mut messages: Vec<(Envelope, usize)> = Vec::new();
        for (id, step) in steps.into_iter().enumerate() {
            match step {
                Step::Arrive(envelope) => {
                    let found = receives.iter().position(|it| matches(it.0, envelope));
                    prop_assert_eq!(posted.take(envelope), found.map(|at| receives.remove(at).1));
                    if found.is_none() {
                        unexpected.keep(envelope, id);
                        messages.push((envelope, id));
                    }
                }
                Step::Post(pattern) => {
                    let found = messages.iter().position(|it| matches(pattern, it.0));
                    let expected = found.map(|at| messages.remove(at).1);
                    prop_assert_eq!(unexpected.peek(pattern).copied(), expected);
                    prop_assert_eq!(unexpected.take(pattern), expected);
                    if found.is_none() {
                        posted.post(pattern, TransferId(id as u32));
                        receives.push((pattern, TransferId(id as u32)));
                    }
                }
                Step::Cancel(_) if receives.is_empty() => {}
                Step::Cancel(choice) => {
                    let (pattern, receive) = receives.remove(choice % receives.len());
                    posted.withdraw(pattern, receive);
                }
            }
            prop_assert_eq!(posted.len(), receives.len());
            prop_assert_eq!(unexpected.len(), messages.len());
        }
    }
}
