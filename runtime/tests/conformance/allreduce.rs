//! Allreduce.

use reducible::{Comm, Ordered, Result};

use crate::model::{Join, Span, lengths, spans};

cases!(every_form_joins_all_ranks_in_order);

fn every_form_joins_all_ranks_in_order(world: &Comm) -> Result<()> {
    let rank = world.rank();
    for len in lengths::<Span>(world) {
        let (mine, expected) = (spans(rank..=rank, len), spans(0..=world.size() - 1, len));
        let mut result = vec![Span::POISON; len];
        world.allreduce(&mine, &mut result, Join)?;
        assert!(result == expected, "length {len}");
        let pending = world.iallreduce(mine.clone(), Ordered(Join))?;
        let mut persistent = world.allreduce_init(mine, Join)?;
        persistent.run()?;
        assert!(pending.wait()? == expected && persistent.into_buffer()? == expected, "length {len}");
    }
    Ok(())
}
