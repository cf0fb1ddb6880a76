"""Running a crawl. Start reading at `producer.py`, then `consumer.py`.

The caller's side     crawl, order, control, api_walk; router and context for handlers
One run               run, assembly, resuming, output, listing; adopting for imports
The producer          producer, intake, ledger, dispatch, governor, machine
Its use of outcomes   settler, troubles, chains, errands, seeding, since
Between the two       messages, plan, shipping, pool, crew
Local consumers       processes, spawn, pipes
Consumers on Ray      cluster, ray_driver, ray_actor, ray_messages
A consumer            consumer, responses, scraper, timelimit
"""
