//! Objects arrive equal, and wrong ones are errors after which the job goes on.

use std::collections::BTreeMap;

use reducible::{Any, Comm, Error, Quad, Result, Wait};
use serde::{Deserialize, Serialize};

use crate::ring;

cases![
    messages_arrive_equal,
    collectives_deliver_each_object,
    borrowed_forms_are_received_as_owned,
    a_wrong_type_names_both_calls,
    a_missing_object_is_an_error_on_both_ends,
    nested_options_are_refused,
];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind")]
enum Boundary {
    Wall,
    Inlet { speed: Quad },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
enum Setting {
    Count(u32),
    Text(String),
}

/// It uses the attributes that only a self-describing format can follow.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Settings {
    #[serde(skip_serializing_if = "Option::is_none")]
    restart: Option<u8>,
    steps: Option<u8>,
    boundaries: Vec<Boundary>,
    anything: serde_json::Value,
    #[serde(flatten)]
    others: BTreeMap<String, Setting>,
}

type Object = (Settings, u128, Vec<f32>, Option<Option<char>>);

/// The lengths lie around a broadcast's first step, the eager limit and the threshold of long messages.
fn object(from: usize, to: usize) -> Object {
    let settings = Settings {
        restart: None,
        steps: Some(from as u8),
        boundaries: vec![Boundary::Wall, Boundary::Inlet { speed: Quad::from(to as f64 + 3.0).recip() }],
        anything: serde_json::json!({ "to": [to, null, "é"] }),
        others: [("a".into(), Setting::Count(7)), ("b".into(), Setting::Text("7".into()))].into(),
    };
    let len = if (from + to) % 8 == 1 { 9000 } else { (from * 7 + to) % 5 * 40 };
    (settings, u128::MAX - from as u128, vec![0.1; len], (from % 2 == 1).then_some(Some('q')))
}

fn messages_arrive_equal(world: &Comm) -> Result<()> {
    let (previous, rank, next) = ring(world);
    let send = world.isend_object(&object(rank, next), next, 5)?;
    let (got, status) = world.recv_object::<Object>(Any, Any)?;
    assert_eq!((got, status.source, status.tag, status.count), (object(previous, rank), previous, 5, 1));
    send.wait()?;
    world.barrier()?;

    let both = (world.irecv_object::<Object>(next, 1)?, world.irecv_object::<()>(next, 2)?);
    world.send_object(&(), previous, 2)?;
    world.send_object(&object(rank, previous), previous, 1)?;
    assert_eq!(both.wait()?.0, object(next, rank));
    assert!(world.irecv_object::<u8>(next, 3)?.cancel()?.is_none());
    Ok(())
}

fn collectives_deliver_each_object(world: &Comm) -> Result<()> {
    let ((previous, rank, next), size) = (ring(world), world.size());
    let (root, each) = (size / 2, |of: &dyn Fn(usize) -> Object| Vec::from_iter((0..size).map(of)));
    for len in (80..200).step_by(if size == 2 { 1 } else { 60 }) {
        assert_eq!(world.broadcast_object(Some("x".repeat(len + rank)), root)?, "x".repeat(len + root));
    }
    assert_eq!(world.broadcast_object((rank == 0).then(|| object(0, 1)), 0)?, object(0, 1));
    let all = each(&|from| object(from, 0));
    assert_eq!(world.allgather_object(&all[rank])?, all);
    assert_eq!(world.gather_object(&all[rank], root)?, (rank == root).then(|| all.clone()));
    assert_eq!(world.scatter_object(if rank == root { &all } else { &[] }, root)?, all[rank]);
    assert_eq!(world.alltoall_object(&each(&|to| object(rank, to)))?, each(&|from| object(from, rank)));
    let arrived = world.sparse_exchange_object([(next, &object(rank, 1)), (next, &object(rank, 2))])?;
    assert_eq!(arrived, [(previous, object(previous, 1)), (previous, object(previous, 2))]);
    Ok(())
}

fn borrowed_forms_are_received_as_owned(world: &Comm) -> Result<()> {
    let (previous, _, next) = ring(world);
    let sends = (world.isend_object("text", next, 0)?, world.isend_object(&[("a", &1u8)][..], next, 0)?);
    assert_eq!(world.recv_object::<String>(previous, 0)?.0, "text");
    assert_eq!(world.recv_object::<Vec<(Box<str>, u8)>>(previous, 0)?.0, [("a".into(), 1)]);
    sends.wait().map(drop)
}

fn wrong_message<T: std::fmt::Debug>(outcome: Result<T>, parts: &[&str]) {
    let Err(Error::WrongMessage(report)) = outcome else { panic!("{outcome:?}") };
    assert!(parts.iter().all(|part| report.as_str().contains(part)), "{report}");
}

mod other {
    #[derive(Debug, serde::Deserialize)]
    pub enum Boundary {
        Periodic,
    }
}

fn a_wrong_type_names_both_calls(world: &Comm) -> Result<()> {
    let (previous, rank, next) = ring(world);
    let (first, line) = (world.isend_object(&0.1f64, next, 0)?, line!());
    let others = (
        world.isend_object(&Boundary::Wall, next, 0)?,
        world.isend_object(&1u8, next, 0)?,
        world.isend([1u8], next, 0)?,
    );
    let sender = format!("rank {previous} called isend_object of f64 at {}:{line}", file!());
    wrong_message(world.recv_object::<f32>(previous, 0), &[&sender, "recv_object of f32 at"]);
    let both = ["can't be deserialised", "isend_object of Boundary", "recv_object of Boundary"];
    wrong_message(world.recv_object::<other::Boundary>(previous, 0), &both);
    wrong_message(world.recv_vec::<u8>(previous, 0), &["isend_object", "recv_vec of u8"]);
    wrong_message(world.recv_object::<u8>(previous, 0), &["isend of u8", "recv_object"]);
    wrong_message(world.recv_object::<u8>(None, 0), &["no object"]);
    (first, others).wait()?;

    if rank == 0 {
        world.broadcast_object(Some(1u64), 0)?;
    } else {
        wrong_message(world.broadcast_object(None::<u32>, 0), &["of u64", "of u32"]);
    }
    Ok(())
}

fn a_missing_object_is_an_error_on_both_ends(world: &Comm) -> Result<()> {
    let outcomes = [
        (world.broadcast_object(None::<u8>, 0).map(drop), "the root passed `None`"),
        (world.scatter_object::<u8>(&[], 0).map(drop), "there are 0 objects"),
        (world.allgather_object(&(world.rank() == 0).then_some(())).map(drop), "`Some(())`"),
    ];
    for (outcome, cause) in outcomes {
        match outcome {
            Err(Error::InvalidArgument(it)) if world.rank() == 0 => assert!(it.as_str().contains(cause)),
            outcome => wrong_message(outcome, &["rank 0 has no object", cause]),
        }
    }
    Ok(())
}

fn nested_options_are_refused(world: &Comm) -> Result<()> {
    #[derive(Serialize)]
    struct Wrapper(Option<u8>);
    let inside = BTreeMap::from([(1, Ok::<_, ()>(vec![(None, 1), (Some(Wrapper(None)), 2)]))]);
    for outcome in [world.send_object(&Some(None::<u8>), 0, 0), world.send_object(&inside, 0, 0)] {
        assert!(matches!(outcome, Err(Error::InvalidArgument(_))), "{outcome:?}");
    }
    Ok(())
}
