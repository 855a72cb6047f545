// The dialog that asks before a kick, a ban or a deletion.

import { byId, control, fill } from './dom.js';

const dialog = /** @type {HTMLDialogElement} */ (byId('dialog'));
const [cancel, confirm] = [control('cancel'), control('confirm')];

/**
 * @param {string} verb
 * @param {(Node | string)[]} subject
 * @param {string} consequence
 * @param {() => Promise<unknown>} request
 */
export function confirmFirst(verb, subject, consequence, request) {
  fill(byId('question'), `${verb} `, ...subject, '?');
  fill(byId('consequence'), consequence);
  fill(byId('failure'));
  fill(cancel, 'Cancel');
  fill(confirm, verb);
  confirm.onclick = async () => {
    setPending(true);
    fill(byId('failure'));
    const error = await request().then(
      () => undefined,
      (error) => error,
    );
    setPending(false);
    if (!error) return dialog.close();
    fill(byId('failure'), error.status === 0 ? `${error.message}. It may still take effect` : error.message);
    fill(cancel, 'Close');
    cancel.focus();
  };
  dialog.showModal();
}

/**
 * A request that has been sent cannot be called back, so nothing may close the dialog as if it could.
 * @param {boolean} isPending
 */
function setPending(isPending) {
  cancel.disabled = confirm.disabled = isPending;
  fill(byId('pending'), ...(isPending ? ['Waiting for the server. This can no longer be cancelled.'] : []));
}

cancel.addEventListener('click', () => dialog.close());
// Browsers let a page refuse Escape only once, so the dialog opens again instead.
dialog.addEventListener('close', () => cancel.disabled && dialog.showModal());
