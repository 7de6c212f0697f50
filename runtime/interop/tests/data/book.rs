//! The code of the book's page on objects, arrays and host tables.

use reducible::{Result, threads};
use serde::{Deserialize, Serialize};

#[test]
fn objects() -> Result<()> {
    // ANCHOR: objects
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    enum Particle {
        Tracer { at: f64 },
        Tagged(String, Vec<usize>),
    }

    threads(3, |world| {
        let settings = (world.rank() == 0).then(|| String::from("tolerance = 1e-9"));
        assert_eq!(world.broadcast_object(settings, 0)?, "tolerance = 1e-9");

        let leaving = vec![Particle::Tracer { at: 0.5 }, Particle::Tagged("dust".into(), vec![7])];
        let next = (world.rank() + 1) % world.size();
        for (_sender, arrived) in world.sparse_exchange_object([(next, &leaving)])? {
            assert_eq!(arrived, leaving);
        }
        Ok(())
    })?;
    // ANCHOR_END: objects
    Ok(())
}

#[test]
fn arrays_and_tables() -> Result<()> {
    threads(3, |world| {
        let (rank, size) = (world.rank(), world.size());
        let (right, left) = ((rank + 1) % size, (rank + size - 1) % size);
        // ANCHOR: arrays
        use ndarray::{Array2, s};

        // Column 0 is a halo, which takes the left neighbour's last column.
        let mut field = Array2::from_elem((4, 6), rank as f64);
        let (edge, mut halo) = field.multi_slice_mut((s![.., 5], s![.., 0]));
        world.sendrecv(&edge, right, 0, &mut halo, left, 0)?;
        assert_eq!(field[[3, 0]], left as f64);
        // ANCHOR_END: arrays

        // ANCHOR: table
        let squares = world.host_table(|| Ok((0..1000u64).map(|n| n * n).collect()))?;
        assert_eq!(squares[30], 900);
        // ANCHOR_END: table
        Ok(())
    })
    .map(drop)
}
