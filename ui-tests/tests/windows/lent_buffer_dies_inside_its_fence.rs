fn main() -> reducible::Result<()> {
    reducible::run(|world| {
        let mut window = world.window(vec![0.0])?;
        window.fence(|epoch| {
            let data = vec![1.0];
            epoch.put_lent(&data, 0, 0)
        })
    })
}
