async function request(path, headers) {
  const response = await fetch(`api/${path}`, { headers });
  if (!response.ok && response.status !== 304) {
    throw new Error((await response.text()).trim());
  }
  return response;
}

export const get = async (route, query) => (await request(`${route}?${new URLSearchParams(query)}`)).json();

let tag = "";

// newOverview resolves to null if the cluster has not been read again since the last call.
export async function newOverview() {
  const response = await request("overview", tag ? { "If-None-Match": tag } : {});
  if (response.status === 304) {
    return null;
  }
  const overview = await response.json();
  tag = response.headers.get("ETag");
  return overview;
}
