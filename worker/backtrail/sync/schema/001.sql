-- Whoever runs this owns the tables, passes their policies, and so is the administrator.
-- A released file never changes; a later change is one more file.
create schema if not exists backtrail;

create table backtrail.version (schema integer not null, oldest_client integer not null);
insert into backtrail.version values (1, 1);

create table backtrail.grants (
    member regrole not null,  -- a role, or a group of them
    project text not null,  -- its name, which need not be taken yet, or * for all
    primary key (member, project)
);

create table backtrail.projects (
    key uuid primary key default gen_random_uuid(),
    name text not null unique check (length(name) between 1 and 210 and name != '*'),
    remotes text[] not null,
    first_commit text,
    created_at timestamptz not null default now(),
    last_position bigint not null default 0
);

create table backtrail.records (
    project uuid not null references backtrail.projects on delete cascade,
    uid text not null check (length(uid) between 1 and 200),
    author text not null default current_user,
    position bigint not null,
    body text check (octet_length(body) <= 1000000),  -- JSON; null once it is erased
    primary key (project, uid)
);
create index on backtrail.records (project, position);

-- Each member's word that one record replaces another. Every machine draws the same conclusion.
create table backtrail.replacements (
    project uuid not null references backtrail.projects on delete cascade,
    old_uid text not null check (length(old_uid) between 1 and 200),
    new_uid text not null check (length(new_uid) between 1 and 200),
    author text not null default current_user,
    position bigint not null,
    at double precision not null check (at between -1e12 and 1e12),
    primary key (project, old_uid, new_uid, author)
);
create index on backtrail.replacements (project, position);

-- The project's row stays locked until the commit, so positions become visible in their order.
-- They keep up with the hub's clock, so that none is given out again after the hub is restored.
create function backtrail.take_position() returns trigger
language plpgsql security definer set search_path = '' set lock_timeout = '10s' as $$
begin
    update backtrail.projects
    set last_position = greatest(last_position + 1, extract(epoch from clock_timestamp()) * 1e6)
    where key = new.project returning last_position into new.position;
    return new;
end $$;
create trigger take_position before insert or update on backtrail.records
    for each row execute function backtrail.take_position();
create trigger take_position before insert on backtrail.replacements
    for each row execute function backtrail.take_position();

-- What a repository is called here, or would be. It matches as a machine's own folders do.
create function backtrail.name_of(text, text[], text) returns text
language sql stable security definer set search_path = '' as $$
    select coalesce(
        (select name from backtrail.projects where remotes && $2 order by created_at limit 1),
        (select name from backtrail.projects
            where first_commit = $3 and '{}' in (remotes, $2) order by created_at limit 1),
        (select name from backtrail.projects where name = $1
            and (remotes = '{}' and first_commit is null or $2 = '{}' and $3 is null)),
        (select free from generate_series(1, 1000) n, concat($1, nullif('-' || n, '-1')) free
            where free not in (select name from backtrail.projects) order by n limit 1))
$$;

create function backtrail.has_project(uuid) returns boolean
language sql stable security definer set search_path = '' as $$
    select exists (select from backtrail.projects where key = $1)
$$;

alter table backtrail.grants enable row level security;
create policy own on backtrail.grants using (pg_has_role(member::oid, 'member'));

alter table backtrail.projects enable row level security;
create policy granted on backtrail.projects
    using (array[name, '*'] && array(select project from backtrail.grants));
create policy completing on backtrail.projects as restrictive for update
    using (remotes = '{}') with check (true);

alter table backtrail.records enable row level security;
create policy granted on backtrail.records using (project in (select key from backtrail.projects));
create policy signed on backtrail.records as restrictive for insert
    with check (author = current_user);
create policy own_and_not_erased on backtrail.records as restrictive for update
    using (author = current_user and body is not null) with check (author = current_user);

alter table backtrail.replacements enable row level security;
create policy granted on backtrail.replacements
    using (project in (select key from backtrail.projects));
create policy signed on backtrail.replacements as restrictive for insert
    with check (author = current_user);

grant usage on schema backtrail to public;
grant select on all tables in schema backtrail to public;
grant insert (name, remotes, first_commit), update (remotes, first_commit)
    on backtrail.projects to public;
grant insert (project, uid, body), update (body) on backtrail.records to public;
grant insert (project, old_uid, new_uid, at) on backtrail.replacements to public;
