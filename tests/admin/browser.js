import { startForwarder } from '../cluster/cluster.js';
import { openWindow } from '../support/browser.js';
import { adminUrl } from './support.js';

/** Opens the dashboard at an address that follows the server through its restarts. `room` is a path of the API. */
export async function openDashboard(t, server, room = '') {
  await adminUrl(server);
  const { url } = await startForwarder(t, () => Number(server.admin.split(':')[1]));
  const page = await (await openWindow(t, { viewport: { width: 1200, height: 1000 } })).newPage();
  await page.goto(`${url}#${room}`);
  await page.locator('main').waitFor();
  return page;
}
