//! The code in the book's page on messages.

use reducible::{Any, Result, Selection, Sum, Wait, threads};

#[test]
fn blocking() -> Result<()> {
    let totals = threads(3, |world| {
        // ANCHOR: blocking
        let mut totals = [0.0; 2];
        if world.rank() == 0 {
            for source in 1..world.size() {
                world.recv_reduce(&mut totals, source, 0, Sum)?;
                let (name, status) = world.recv_vec::<u8>(source, Any)?;
                assert_eq!((name.len(), status.tag), (source, 7));
            }
        } else {
            world.send(&[1.0, 0.5], 0, 0)?; // data, rank, tag
            world.send(&vec![b'x'; world.rank()], 0, 7)?;
        }
        // ANCHOR_END: blocking
        Ok(totals)
    })?;
    assert_eq!(totals[0], [2.0, 1.0]);
    Ok(())
}

#[test]
fn requests() -> Result<()> {
    threads(2, |world| {
        let other = 1 - world.rank();
        // ANCHOR: owned
        let receive = world.irecv(vec![0; 100], other, 0)?;
        let send = world.isend(vec![world.rank(); 100], other, 0)?;
        // ... work on something else ...
        let theirs: Vec<usize> = receive.wait()?;
        let mine: Vec<usize> = send.wait()?;
        // ANCHOR_END: owned
        assert_eq!((theirs[99], mine[99]), (other, world.rank()));

        // ANCHOR: scope
        let mut row = [world.rank(); 10];
        let (cells, ghost) = row.split_at_mut(9);
        world.scope(|scope| {
            let receive = world.irecv(scope.lend_mut(ghost), other, 0)?;
            world.isend(scope.lend(&cells[..1]), other, 0)?.free();
            // ... `cells` can be read here, but `ghost` is out of reach ...
            receive.wait().map(drop)
        })?;
        assert_eq!(row[9], other);
        // ANCHOR_END: scope

        // ANCHOR: persistent
        let mut send = world.send_init([0], other, 0)?;
        let mut receive = world.recv_reduce_init([0], other, 0, Sum)?;
        for step in 1..=4 {
            send.buffer()?[0] = step;
            let receiving = receive.start()?;
            send.run()?; // starts and waits
            receiving.wait()?;
        }
        assert_eq!(receive.into_buffer()?, [10]);
        // ANCHOR_END: persistent
        Ok(())
    })
    .map(drop)
}

#[test]
fn several() -> Result<()> {
    threads(2, |world| {
        let other = 1 - world.rank();
        // ANCHOR: several
        let mut receives = [Some(world.irecv([0], other, 0)?), Some(world.irecv([0], other, 1)?)];
        world.send(&[11usize], other, 1)?;
        world.send(&[10usize], other, 0)?;
        while let Some((index, [value])) = world.wait_any(&mut receives)? {
            assert_eq!(value, 10 + index);
        }

        let both = (world.irecv_vec::<u8>(other, 2)?, world.iallreduce([0.5], Sum)?);
        world.send(b"text", other, 2)?;
        assert_eq!(both.wait()?, (b"text".to_vec(), [1.0]));
        // ANCHOR_END: several
        Ok(())
    })
    .map(drop)
}

#[test]
fn threaded() -> Result<()> {
    threads(2, |world| {
        let other = 1 - world.rank();
        // ANCHOR: threaded
        let shared = world.threaded();
        let listener = std::thread::spawn(move || shared.recv_one::<usize>(other, 0));
        world.send(&[world.rank()], other, 0)?;
        assert_eq!(listener.join().unwrap()?, other);
        // ANCHOR_END: threaded
        Ok(())
    })
    .map(drop)
}

#[test]
fn views() -> Result<()> {
    threads(2, |world| {
        let other = 1 - world.rank();
        // ANCHOR: views
        let mut grid = vec![world.rank(); 4 * 6]; // 4 rows of 6
        let edge = Selection::strided(4, 4, 6)?; // start, count, stride
        let ghosts = Selection::subarray(&[4, 6], &[0..4, 5..6])?;

        let mut column = [0_usize; 4];
        world.sendrecv(&edge.of(&grid), other, 0, &mut column, other, 0)?;
        let receive = world.irecv(ghosts.of(grid), other, 1)?;
        world.send(&column.map(|value| value + 10), other, 1)?;
        grid = receive.wait()?.buffer;
        assert_eq!(grid[4..6], [world.rank(), world.rank() + 10]);
        // ANCHOR_END: views
        Ok(())
    })
    .map(drop)
}

#[test]
fn partitioned() -> Result<()> {
    threads(2, |world| {
        // ANCHOR: partitioned
        if world.rank() == 0 {
            let mut send = world.psend_init(vec![0.0; 4000], 4, 1, 0)?; // buffer, partitions, rank, tag
            send.start()?;
            std::thread::scope(|threads| {
                let (done, finished) = std::sync::mpsc::channel();
                for index in 0..4 {
                    let (mut partition, done) = (send.partition(index)?, done.clone());
                    threads.spawn(move || {
                        partition.fill(index as f64);
                        drop(partition);
                        done.send(index)
                    });
                }
                drop(done);
                finished.iter().try_for_each(|index| send.pready(index))
            })?;
            send.wait()?;
        } else {
            let mut receive = world.precv_init(vec![0.0; 4000], 2, 0, 0)?;
            receive.start()?;
            let first_half: f64 = receive.wait_partition(0)?.iter().sum();
            assert_eq!(first_half, 1000.0);
            receive.wait()?;
        }
        // ANCHOR_END: partitioned
        Ok(())
    })
    .map(drop)
}
